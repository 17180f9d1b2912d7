package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// recordedAd is the lines of one ad of a -long dump, each as its name and its value.
type recordedAd [][2]string

func readRecorded(paths string) (ads []recordedAd, err error) {
	for _, path := range filepath.SplitList(paths) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for block := range bytes.SplitSeq(bytes.TrimSpace(text), []byte("\n\n")) {
			var ad recordedAd
			for line := range strings.Lines(string(block)) {
				name, value, _ := strings.Cut(strings.TrimSpace(line), " = ")
				ad = append(ad, [2]string{name, value})
			}
			ads = append(ads, ad)
		}
	}
	return ads, nil
}

var (
	hostAttribute = regexp.MustCompile(`^(Name|Machine|MyAddress|StartdIpAddr|GlobalJobId|PublicClaimId)$`)
	sizeAttribute = regexp.MustCompile(`(?i)cpus|gpus|memory|slot`)
)

// vary returns a value for one copy of an ad. A host's names differ in each copy, and so do clocks, counters, disk
// sizes and loads. If unique is set, so does any number or string.
func vary(name, value string, serial int, unique bool, random *rand.Rand) string {
	number, err := strconv.ParseFloat(value, 64)
	isString := len(value) > 1 && value[0] == '"' && strings.Count(value, `"`) == 2 && strings.HasSuffix(value, `"`)
	switch {
	case isString && (unique || hostAttribute.MatchString(name)):
		return fmt.Sprintf(`%s-%d"`, value[:len(value)-1], serial)
	case err != nil:
		return value
	case strings.Contains(value, ".") && (unique || number != float64(int(number))):
		return strconv.FormatFloat(number*(1+random.Float64())+random.Float64(), 'f', -1, 64)
	case unique || number >= 1000 && !sizeAttribute.MatchString(name):
		return strconv.Itoa(int(number) + serial)
	}
	return value
}

// uniqueIn picks the lines that make up a share of an ad, among its strings and numbers. It spares those that say what
// kind of slot it is.
func uniqueIn(ad recordedAd, share float64) []bool {
	picked := make([]bool, len(ad))
	left := int(share * float64(len(ad)))
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(ad)) {
		name, value := ad[i][0], ad[i][1]
		spared := sizeAttribute.MatchString(name) || slices.Contains([]string{"MyType", "State", "Activity"}, name)
		if left > 0 && !spared && vary(name, value, 1, true, rand.New(rand.NewPCG(1, 1))) != value {
			picked[i] = true
			left--
		}
	}
	return picked
}

// writeVaried writes copies of recorded ads in random order, with a share of the values unique to each.
func writeVaried(path string, ads []recordedAd, count int, share float64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	random := rand.New(rand.NewPCG(2, 2))
	var unique [][]bool
	for _, ad := range ads {
		unique = append(unique, uniqueIn(ad, share))
	}
	for serial := range count {
		original := random.IntN(len(ads))
		for i, line := range ads[original] {
			fmt.Fprintln(w, line[0], "=", vary(line[0], line[1], serial, unique[original][i], random))
		}
		fmt.Fprintln(w)
	}
	return errors.Join(w.Flush(), file.Close())
}
