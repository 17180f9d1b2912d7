package classad

import (
	"bytes"
	"slices"
)

// Skimming is what a caller looks at in an ad.
type Skimming struct {
	Names []Name
	// Enough is given an ad with only those, and may ask for the whole. It is called from several goroutines.
	Enough func(*Ad) bool
}

// Skim lets the reader leave other attributes out of an ad in which these are all literals. What is left out is still
// checked. Building few values is what makes a large -long dump quick to add up.
func (r *Reader) Skim(s Skimming) {
	s.Names = slices.Concat(s.Names, identifying)
	r.skimming = &s
}

// skimmer knows only lines as HTCondor writes them, and leaves an ad with any other to the full reader.
type skimmer struct {
	*Skimming
	keys  map[string]*lineKey // by spelling
	start lineKey
}

// lineKey is the start of one attribute's lines.
type lineKey struct {
	prefix  string   // "Name = "
	next    *lineKey // what followed it last time
	checked string   // a value that is known to be an expression
	wanted  bool
}

const equals = " = "

// skim reads the ad at the start of text, which has an empty line. It returns nil if that ad must be read in full.
func (s *skimmer) skim(r *Reader, text []byte) (ad *Ad, rest []byte) {
	b := &r.builder
	lines := 0
	for key := &s.start; ; lines++ {
		end := bytes.IndexByte(text, '\n')
		line := text[:end]
		text = text[end+1:]
		if end == 0 {
			break
		}
		if next := key.next; next == nil || len(line) < len(next.prefix) || string(line[:len(next.prefix)]) != next.prefix {
			key.next = s.keyOf(line)
		}
		key = key.next
		if key == nil || !key.take(line, b) {
			_, _ = b.finish() // to empty it
			return nil, nil
		}
	}
	ad, _ = b.finish()
	if lines == 0 || lines > maxAttributes || !s.Enough(ad) {
		return nil, nil
	}
	ad.line = r.line + 1
	r.line += lines + 1
	return ad, text
}

// keyOf returns nil for an odd line.
func (s *skimmer) keyOf(line []byte) *lineKey {
	end := bytes.IndexByte(line, ' ')
	if end < 0 || !bytes.HasPrefix(line[end:], []byte(equals)) {
		return nil
	}
	if known := s.keys[string(line[:end])]; known != nil {
		return known
	}
	spelling := string(line[:end])
	if !IsIdentifier(spelling) {
		return nil
	}
	s.keys[spelling] = &lineKey{prefix: spelling + equals, wanted: slices.Contains(s.Names, NameOf(spelling))}
	return s.keys[spelling]
}

// take reports whether the line's value is an expression, and if it is wanted, a literal.
func (k *lineKey) take(line []byte, b *builder) bool {
	value := line[len(k.prefix):]
	if k.wanted {
		added := b.add(1, line[:len(k.prefix)-len(equals)], value, OldSyntax)
		return added != nil && added.last.formula == nil
	}
	if isDecimal(value) || isPlainString(value) || len(value) > 0 && string(value) == k.checked {
		return true
	}
	known, err := b.parsedExpr(value, OldSyntax)
	k.checked = known.source
	return err == nil
}

// isDecimal recognises the numbers that are too short to be out of range.
func isDecimal(text []byte) bool {
	const longestWhole = 18
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	if i == 0 || i > longestWhole || i > 1 && text[0] == '0' {
		return false
	}
	if i+1 < len(text) && text[i] == '.' {
		i++
		for i < len(text) && isDigit(text[i]) {
			i++
		}
	}
	return i == len(text)
}
