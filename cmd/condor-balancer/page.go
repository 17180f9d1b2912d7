package main

import (
	"bytes"
	"io"

	"github.com/google/renameio/v2"
)

const htmlUsage = "also write the result as one self-contained page to this `FILE`"

// writePage does nothing without a path.
func writePage(path string, render func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := render(&page); err != nil {
		return err
	}
	return renameio.WriteFile(path, page.Bytes(), 0o644)
}
