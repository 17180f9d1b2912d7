package journal

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"os"
)

// Where bbolt keeps a meta page's fields, and their checksum.
const metaStart, metaSumAt, metaEnd = 16, 72, 80

// checkMetaPages wants both of them whole. If the newer is damaged, bbolt goes back one commit without a word, and that
// commit may be a pause.
func checkMetaPages(path string, pageSize int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for page := range 2 {
		var meta [metaEnd]byte
		if _, err := file.ReadAt(meta[:], int64(page*pageSize)); err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(meta[metaStart:metaSumAt])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[metaSumAt:]) {
			return errors.New("its last change may be lost")
		}
	}
	return nil
}
