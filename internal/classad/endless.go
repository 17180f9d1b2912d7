package classad

import (
	"fmt"
	"hash/maphash"
)

// A small compressed file can expand without end. These limits refuse one long before it has cost much.
const (
	maxAds         = 4_000_000
	maxCopiesOfAd  = 1000
	maxFillerBytes = 16 << 20
	// fillerPerAd is what each ad earns, for the banners, comments and indentation around it.
	fillerPerAd = 1024
	// maxRefusedBytes bounds the attributes of ads that are over a limit, each of which counts as leastRefusedBytes.
	maxRefusedBytes   = 2 * maxSkippedBytes
	leastRefusedBytes = 128
)

// tally is what a reader has passed so far.
type tally struct {
	ads    int
	filler int
	copies *[1 << 16]sighting // by the hash of an ad's identity; made once there are enough ads
}

type sighting struct {
	identity uint32
	count    int32
}

// passOver counts bytes that are no part of an ad.
func (r *Reader) passOver(bytes int) error {
	r.tally.filler += bytes
	if r.tally.filler > maxFillerBytes+fillerPerAd*r.tally.ads {
		return r.fail(fmt.Sprintf("more than %d MiB of the file is blank or comments", maxFillerBytes>>20))
	}
	return nil
}

func (r *Reader) checkRefused() error {
	if r.builder.refused > maxRefusedBytes {
		return r.fail(fmt.Sprintf("too much of the file is wrong, or in ads of over %d MiB or %d attributes",
			maxAdBytes>>20, maxAttributes))
	}
	return nil
}

var identifying = []Name{
	NameOf("Name"), NameOf("GlobalJobId"), NameOf("ClusterId"), NameOf("ProcId"), NameOf("EnteredCurrentStatus"),
	NameOf("QDate"), NameOf("CompletionDate"),
}

func identityOf(ad *Ad) (hash uint64) {
	for _, name := range identifying {
		var value Value
		if e := ad.Lookup(name); e != nil {
			value = e.literal.value
		}
		if text, isText := value.Text(); isText {
			hash += maphash.String(nameSeed, text)
		}
		hash = (hash + value.bits) * scatter
	}
	return hash
}

func (r *Reader) count(ad *Ad) error {
	if r.isLane {
		return nil
	}
	t := &r.tally
	t.ads++
	if t.ads > maxAds {
		return r.fail(fmt.Sprintf("there are more than %d ads", maxAds))
	}
	if t.ads < maxCopiesOfAd/10 {
		return nil
	}
	if t.copies == nil {
		t.copies = new([1 << 16]sighting)
	}
	hash := identityOf(ad)
	if hash == 0 {
		return nil // it has no name or number by which to tell
	}
	seen := &t.copies[hash>>48]
	if identity := uint32(hash >> 16); seen.identity != identity {
		*seen = sighting{identity: identity}
	}
	seen.count++
	if seen.count > maxCopiesOfAd {
		return r.fail(fmt.Sprintf("more than %d ads have this one's name or job id", maxCopiesOfAd))
	}
	return nil
}
