package snapshot

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// The limits on what compressed files may expand to.
const (
	maxExpandedBytes = 32 << 30
	maxWindowBytes   = 128 << 20
)

// Expander reads files that may be compressed with gzip or zstd, and bounds what they expand to together.
type Expander struct{ expanded int64 }

// Expand gives read the contents of input.
func (e *Expander) Expand(input *bufio.Reader, name string, read func(*bufio.Reader) error) error {
	switch {
	case startsWith(input, 0, "\x1f\x8b"):
		decoder, err := gzip.NewReader(input)
		if err != nil {
			return fmt.Errorf("%s: the file is cut off or damaged: %w", name, err)
		}
		return read(bufio.NewReader(metered{decoder, e}))
	case startsWith(input, 0, "\x28\xb5\x2f\xfd"):
		decoder, err := zstd.NewReader(input, zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		defer decoder.Close()
		return read(bufio.NewReader(metered{decoder, e}))
	}
	return read(input)
}

func startsWith(input *bufio.Reader, offset int, magic string) bool {
	head, _ := input.Peek(offset + len(magic)) // a short file has no magic, and an error comes again on reading
	return len(head) > offset && bytes.Equal(head[offset:], []byte(magic))
}

type metered struct {
	io.Reader
	total *Expander
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.total.expanded += int64(n)
	if m.total.expanded > maxExpandedBytes {
		return n, fmt.Errorf("it expands to more than %d GiB", maxExpandedBytes>>30)
	}
	return n, err
}
