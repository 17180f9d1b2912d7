// Package snapshot reads and writes recordings of a pool. docs/snapshots.md defines the format.
package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// The files of a snapshot.
const (
	metaFile       = "meta.json"
	slotsFile      = "slots.ads"
	jobsFile       = "jobs.ads"
	historyFile    = "history.ads"
	prioritiesFile = "priorities.ads"
	// ConfigFile comes with an anonymized snapshot, whose names the site's own config no longer matches.
	ConfigFile = "balancer.conf"
)

type meta struct {
	Version          int            `json:"version"`
	Time             time.Time      `json:"time,omitzero"`
	CollectorVersion string         `json:"collectorVersion,omitempty"`
	StartdVersions   []string       `json:"startdVersions"`
	Schedds          []string       `json:"schedds"`
	SilentSchedds    []pool.Silence `json:"silentSchedds"`
	SetAside         []string       `json:"setAside,omitempty"`
	UnreadPolicies   []site.Unread  `json:"unreadPolicies,omitempty"`
	// The counts show up a file that has lost whole ads.
	SlotAds *int `json:"slotAds,omitempty"`
	JobAds  *int `json:"jobAds,omitempty"`
}

const maxMetaBytes = 16 << 20

func readMeta(input io.Reader, file string) (*meta, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxMetaBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}

	// The version comes first, since a later format may have changed the type of any other key.
	var head struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &head) == nil && head.Version > Version {
		return nil, fmt.Errorf(
			"%s:1: this is format %d, and this release reads up to %d; upgrade condor-balancer",
			file,
			head.Version,
			Version,
		)
	}
	m := &meta{}
	if err := json.Unmarshal(data, m); err != nil {
		var offset int64
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = syntax.Offset
		} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset = mismatch.Offset
		}
		return nil, fmt.Errorf("%s:%d: %w", file, 1+bytes.Count(data[:offset], []byte("\n")), err)
	}
	return m, nil
}

func (m *meta) apply(ads *pool.Ads, path string) error {
	ads.Time = m.Time
	ads.CollectorVersion = m.CollectorVersion
	ads.Schedds = m.Schedds
	ads.Silent = m.SilentSchedds
	ads.SetAside = m.SetAside
	ads.Site.Unread = m.UnreadPolicies
	check := func(file string, recorded *int, found int) error {
		if recorded != nil && *recorded != found {
			return fmt.Errorf(
				"%s/%s: it has %d ads, but %s says that %d were recorded; it is cut off or was edited",
				path,
				file,
				found,
				metaFile,
				*recorded,
			)
		}
		return nil
	}
	return errors.Join(check(slotsFile, m.SlotAds, len(ads.Slots)), check(jobsFile, m.JobAds, len(ads.Jobs)))
}
