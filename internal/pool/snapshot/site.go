package snapshot

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"condor-balancer/internal/pool/site"
)

// The files with the site's policy, as `condor_config_val -dump` prints it.
const (
	negotiatorFile = "site/negotiator.conf"
	startdFile     = "site/startd.conf"
	scheddFolder   = "site/schedd"
)

var siteFile = regexp.MustCompile(`(?:^|/)(site/(?:negotiator|startd|schedd/[^/]+)\.conf)(?:\.gz|\.zst)?$`)

// sitePartOf returns the part of the site's policy that a file is, or "".
func sitePartOf(file string) string {
	if parts := siteFile.FindStringSubmatch(file); parts != nil {
		return parts[1]
	}
	return ""
}

const maxDumpBytes = 16 << 20

func readSite(recording *site.Recording, input io.Reader, name, part string) error {
	text, err := io.ReadAll(io.LimitReader(input, maxDumpBytes+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > maxDumpBytes {
		return fmt.Errorf("%s: it is larger than %d MiB", name, maxDumpBytes>>20)
	}
	switch part {
	case negotiatorFile:
		recording.Negotiator, err = site.ParseDump(site.OfNegotiator, name, string(text))
	case startdFile:
		recording.Startd, err = site.ParseDump(site.OfStartd, name, string(text))
	default:
		var knobs *site.Knobs
		knobs, err = site.ParseDump(site.OfSchedd, name, string(text))
		escaped := strings.TrimSuffix(strings.TrimPrefix(part, scheddFolder+"/"), ".conf")
		schedd, _ := url.PathUnescape(escaped) // a stray % stands for itself
		recording.SetSchedd(cmp.Or(schedd, escaped), knobs)
	}
	return err
}

// siteFiles returns the text of each file, by its path in a snapshot.
func siteFiles(recording *site.Recording) map[string]string {
	files := map[string]string{}
	if recording.Negotiator != nil {
		files[negotiatorFile] = recording.Negotiator.Dump()
	}
	if recording.Startd != nil {
		files[startdFile] = recording.Startd.Dump()
	}
	for name, knobs := range recording.Schedds {
		files[scheddFolder+"/"+url.PathEscape(name)+".conf"] = knobs.Dump()
	}
	return files
}
