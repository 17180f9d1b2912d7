package gpu

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	detectedLine = regexp.MustCompile(`(?m)^DetectedGPUs="(.+)"$`)
	commonLine   = regexp.MustCompile(`(?m)^Common=.*$`)
	recordEntry  = regexp.MustCompile(`(\w+)=("[^"]*"|[^;]*);`)
	capability   = regexp.MustCompile(`\bCapability=([\d.]+);`)
)

// Screen takes the devices that have failed, or are turned off, out of what condor_gpu_discovery printed. It leaves
// in those that NVML does not know, such as AMD's. It returns "" if that tool found no device.
func (inv *Inventory) Screen(discovered string) string {
	detected := detectedLine.FindStringSubmatch(discovered)
	if detected == nil {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(discovered), "\n")
	ids := strings.Split(detected[1], ", ")
	withheld := map[string]bool{}
	for _, id := range ids {
		describes := regexp.MustCompile(`^` + unsafeInName.ReplaceAllString(id, "_") + `\D`).MatchString
		own := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !describes(line) })
		if inv.withholds(id, strings.Join(own, "\n")) {
			withheld[id] = true
			lines = slices.DeleteFunc(lines, describes)
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return withheld[id] })
	if len(ids) == 0 {
		return noDevices
	}
	text := strings.Replace(strings.Join(lines, "\n")+"\n", detected[1], strings.Join(ids, ", "), 1)
	if len(inv.Offered()) == 0 {
		return text
	}
	return text + flatAttributes(text)
}

// withholds goes by the UUID in a device's description where its id is an index, which need not be NVML's.
func (inv *Inventory) withholds(id, description string) bool {
	return slices.ContainsFunc(inv.Devices, func(d Device) bool {
		described := d.UUID != "" && strings.Contains(description, strings.TrimPrefix(d.UUID, "GPU-"))
		return (d.Fault != "" || d.Off != "") && (d.is(id) || described)
	})
}

// flatAttributes returns what requirements such as CUDACapability >= 1.2 read, given the nested records.
func flatAttributes(nested string) (flat string) {
	// A job may get any of the devices, so a node of mixed ones promises the least capability.
	var capabilities []float64
	for _, found := range capability.FindAllStringSubmatch(nested, -1) {
		if number, err := strconv.ParseFloat(found[1], 64); err == nil {
			capabilities = append(capabilities, number)
		}
	}
	if len(capabilities) > 0 {
		flat = "CUDACapability=" + strconv.FormatFloat(slices.Min(capabilities), 'f', 1, 64) + "\n"
	}
	common := strings.TrimPrefix(commonLine.FindString(nested), "Common=")
	for _, entry := range recordEntry.FindAllStringSubmatch(common, -1) {
		if entry[1] != "Capability" {
			flat += "CUDA" + entry[1] + "=" + entry[2] + "\n"
		}
	}
	return flat
}

// Options returns the listing as options of condor_gpu_discovery.
func (l Listing) Options() (options []string) {
	if l.LongIDs {
		options = append(options, "-uuid")
	}
	if l.Repeat > 1 && l.Divide {
		options = append(options, "-divide", strconv.Itoa(l.Repeat))
	} else if l.Repeat > 1 {
		options = append(options, "-repeat", strconv.Itoa(l.Repeat))
	}
	return options
}

// ListingOf reads options of condor_gpu_discovery. As there, the last of -repeat and -divide counts.
func ListingOf(options []string) (l Listing) {
	for i, option := range options {
		switch option = "-" + strings.TrimLeft(option, "-"); option {
		case "-uuid", "-short-uuid":
			l.LongIDs = option == "-uuid"
		case "-packed":
			l.Packed = true
		case "-repeat", "-divide":
			l.Divide = option == "-divide"
			l.Repeat = 2
			if i+1 == len(options) {
				continue
			}
			if count, err := strconv.Atoi(options[i+1]); err == nil {
				l.Repeat = count
			}
		}
	}
	return l
}
