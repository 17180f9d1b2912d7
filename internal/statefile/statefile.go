// Package statefile reads and writes the JSON files of the state folder, each of which carries its format's version.
package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/google/renameio/v2"
)

// Contents is what such a file holds.
type Contents interface {
	// Versions returns the one that was read, and the newest that this release reads.
	Versions() (stored, newest int)
}

const maxBytes = 256 << 20

// Read decodes a file into contents. file names it in an error.
func Read(input io.Reader, file string, contents Contents) error {
	err := json.NewDecoder(io.LimitReader(input, maxBytes)).Decode(contents)
	switch stored, newest := contents.Versions(); {
	case stored > newest:
		return fmt.Errorf("%s:1: this is format %d, and this release reads up to %d; upgrade condor-balancer",
			file, stored, newest)
	case err != nil:
		return fmt.Errorf("%s:1: it is damaged, cut off, or larger than %d MiB: %w", file, maxBytes>>20, err)
	case stored < 1:
		return fmt.Errorf("%s:1: it has no version, so condor-balancer did not write it", file)
	}
	return nil
}

// Write encodes contents as one line.
func Write(output io.Writer, contents Contents) error {
	return json.NewEncoder(output).Encode(contents)
}

// Load reads a file, and reports whether there is one.
func Load(path string, contents Contents) (found bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	return true, Read(file, path, contents)
}

// Save replaces a file at once. Anyone may read it, since none tells more than condor_history does.
func Save(path string, contents Contents) error {
	var text bytes.Buffer
	if err := Write(&text, contents); err != nil {
		return err
	}
	return renameio.WriteFile(path, text.Bytes(), 0o644, renameio.IgnoreUmask())
}
