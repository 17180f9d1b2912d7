package classad

import (
	"hash/maphash"
	"strings"
	"unique"
)

// Name is an interned attribute name. Names that differ only in case are equal.
type Name struct {
	folded unique.Handle[string]
	hash   uint64
}

var nameSeed = maphash.MakeSeed()

// NameOf interns a name.
func NameOf(spelling string) Name {
	folded := Fold(spelling)
	return Name{folded: unique.Make(folded), hash: maphash.String(nameSeed, folded)}
}

// String returns the name in lower case.
func (n Name) String() string { return n.folded.Value() }

// Fold lowers ASCII letters and nothing else, which is how ClassAds ignore case.
func Fold(s string) string {
	for i := range len(s) {
		if s[i]-'A' <= 'Z'-'A' {
			return mapBytes(s, lowerByte)
		}
	}
	return s
}

func mapBytes(s string, change func(byte) byte) string {
	for i := range len(s) {
		if change(s[i]) != s[i] {
			changed := []byte(s)
			for ; i < len(changed); i++ {
				changed[i] = change(changed[i])
			}
			return string(changed)
		}
	}
	return s
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func upperByte(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

func compareFolded(a, b string) int {
	for i := range min(len(a), len(b)) {
		x := lowerByte(a[i])
		y := lowerByte(b[i])
		if x != y {
			return int(x) - int(y)
		}
	}
	return len(a) - len(b)
}

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isNameStart(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isNamePart(c byte) bool  { return isNameStart(c) || isDigit(c) }
func isSpace(c byte) bool     { return c == ' ' || '\t' <= c && c <= '\r' }

const spaces = " \t\n\v\f\r"

func trimSpace(s string) string { return strings.Trim(s, spaces) }

// IsIdentifier reports whether s can be written as an attribute name without quotes.
func IsIdentifier(s string) bool {
	if s == "" || !isNameStart(s[0]) {
		return false
	}
	for i := range len(s) {
		if !isNamePart(s[i]) {
			return false
		}
	}
	return true
}
