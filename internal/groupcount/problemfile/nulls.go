package problemfile

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// numberAt matches the keys that lead to a number. Many programs write NaN as null, which would pass for 0 or for the
// default there.
var numberAt = regexp.MustCompile(`(?is)^(` + strings.Join([]string{
	`moveCost/.*`,
	`dimensions/.*/.*`,
	`capacities/(limit|limits/.*)`,
	`(constraints|goals)/(weight|limit/(globalLimit|[a-z]*Limits/.*))`,
}, "|") + `)$`)

// maxDepth is more than any problem has. The real decoding refuses what lies deeper.
const maxDepth = 16

// firstNullNumber reads one value, which some keys lead to. It returns the keys and the offset of a null in it that
// stands for a number, or nil.
func firstNullNumber(decoder *json.Decoder, keys []string, depth int) (found []string, offset int) {
	token, err := decoder.Token()
	if err == nil && token == nil && numberAt.MatchString(strings.Join(keys, "/")) {
		return keys, int(decoder.InputOffset())
	}
	opening, opens := token.(json.Delim)
	if !opens || depth > maxDepth {
		return nil, 0
	}
	for before := int64(-1); found == nil && decoder.More() && decoder.InputOffset() > before; {
		before = decoder.InputOffset()
		inner := keys
		if opening == '{' {
			key, _ := decoder.Token() // the real decoding reports bad JSON
			name, _ := key.(string)
			inner = append(slices.Clip(keys), name)
		}
		found, offset = firstNullNumber(decoder, inner, depth+1)
	}
	_, _ = decoder.Token() // the closing one
	return found, offset
}
