package config

import (
	"path/filepath"
	"strings"
)

// filePart implements $DIRNAME, $BASENAME and $F, whose letters each select a part or a style.
func filePart(function, path, suffix string) string {
	path = strings.Trim(path, `"`)
	letters := strings.TrimPrefix(function, "F")
	switch function {
	case "DIRNAME":
		letters = "p"
	case "BASENAME":
		path = strings.TrimSuffix(path, suffix)
		letters = "nx"
	}
	has := func(choices string) bool { return strings.ContainsAny(letters, choices) }
	if has("f") {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
	}
	if has("pdnx") {
		path = selectParts(path, letters)
	}
	switch {
	case has("w"):
		path = strings.ReplaceAll(path, "/", `\`)
	case has("u"):
		path = strings.ReplaceAll(path, `\`, "/")
	}
	switch {
	case has("q") && has("a"):
		return "'" + path + "'"
	case has("q"):
		return `"` + path + `"`
	}
	return path
}

func selectParts(path, letters string) string {
	has := func(letter string) bool { return strings.Contains(letters, letter) }
	folder, file := filepath.Split(path)
	if !has("p") {
		folders := strings.SplitAfter(folder, "/")
		folder = strings.Join(folders[max(len(folders)-1-strings.Count(letters, "d"), 0):], "")
	}
	extension := filepath.Ext(file)
	name := strings.TrimSuffix(file, extension)
	switch {
	case has("n") && has("x"):
		return folder + file
	case has("n"):
		return folder + name
	case has("x") && has("b"):
		return folder + strings.TrimPrefix(extension, ".")
	case has("x"):
		return folder + extension
	case has("b"):
		return strings.TrimSuffix(folder, "/")
	}
	return folder
}
