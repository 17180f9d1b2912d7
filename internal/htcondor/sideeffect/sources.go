package sideeffect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/local"
	"condor-balancer/internal/htcondor/tools"
)

// source is a file or a command of HTCondor's config.
type source struct {
	path string
	ours string // the text of a generated file
}

// rootFile is a temporary root config, with which HTCondor reads some sources and no others.
type rootFile struct {
	local.Files
	path string
}

func newRootFile(client *tools.Client, sources []source) (*rootFile, error) {
	var text strings.Builder
	fmt.Fprintln(&text, "CONFIG_ROOT =", generate.Escape(filepath.Dir(sources[0].path)))
	for _, s := range sources {
		switch {
		case s.ours != "":
			text.WriteString(s.ours)
		case strings.HasSuffix(s.path, "|"):
			fmt.Fprintln(&text, "include :", generate.Escape(s.path))
		default:
			// HTCondor lists an optional file even where it is missing.
			fmt.Fprintln(&text, "include ifexist :", generate.Escape(s.path))
		}
	}
	text.WriteString("LOCAL_CONFIG_DIR =\nLOCAL_CONFIG_FILE =\n")
	file, err := os.CreateTemp("", "condor-balancer-*.conf")
	if err != nil {
		return nil, err
	}
	root := &rootFile{client.Files(file.Name()), file.Name()}
	_, err = file.WriteString(text.String())
	// The tool may run as the service's user.
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		root.remove()
		return nil, err
	}
	return root, nil
}

func (r *rootFile) remove() { _ = os.Remove(r.path) }

// ourText returns a file's text if it is generated, and otherwise "".
func ourText(path string) string {
	data, _ := os.ReadFile(path) // a command is not ours
	if !generate.IsOurs(string(data)) {
		return ""
	}
	return string(data)
}

// outermost drops the sources that an earlier one includes. HTCondor lists those like any other, so it is asked what
// it reads for each beginning of the list.
func outermost(ctx context.Context, client *tools.Client, paths []string) (sources []source, err error) {
	var read []string
	for _, path := range paths {
		if slices.Contains(read, path) {
			continue
		}
		sources = append(sources, source{path, ourText(path)})
		root, err := newRootFile(client, sources)
		if err != nil {
			return nil, err
		}
		read, err = root.Sources(ctx)
		root.remove()
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// withChanges puts each file, by its path, where HTCondor would come to it. An empty one is taken out.
func withChanges(sources []source, changes map[string]string, folders string) []source {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		_, changed := changes[filepath.Clean(s.path)]
		return changed
	})
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		if changes[path] != "" {
			sources = slices.Insert(sources, placeOf(path, sources, config.List(folders)), source{path, changes[path]})
		}
	}
	return sources
}

// placeOf follows HTCondor, which reads the root, then each folder by name, and then all else.
func placeOf(path string, sources []source, folders []string) int {
	folderOf := func(path string) int {
		return slices.IndexFunc(folders, func(folder string) bool { return filepath.Clean(folder) == filepath.Dir(path) })
	}
	if folderOf(path) < 0 {
		return len(sources)
	}
	place := 1
	for i, s := range sources {
		folder := folderOf(s.path)
		if folder >= 0 && folder < folderOf(path) || folder == folderOf(path) && filepath.Clean(s.path) < path {
			place = i + 1
		}
	}
	return place
}
