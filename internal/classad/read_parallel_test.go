package classad

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// numberedDump has ads of five lines each, with the empty one. odd stands in for some values.
func numberedDump(count int, odd map[int]string) string {
	var dump strings.Builder
	for i := range count {
		value := cmp.Or(odd[i], `"`+strings.Repeat("x", i%50)+`"`)
		fmt.Fprintf(&dump, "Name = \"slot%d\"\nNumber = %d\nValue = %s\nSum = Number + 1\n\n", i, i, value)
	}
	return dump.String()
}

func TestALargeDumpReadsAsASmallOneDoes(t *testing.T) {
	t.Parallel()
	const count, wrong, huge = 100_000, 60_000, 90_000
	dump := numberedDump(count, map[int]string{wrong: "1 +", huge: `"` + strings.Repeat("x", 3<<20) + `"`})
	r := NewReader(strings.NewReader(dump), "dump")
	for i := range count {
		ad, err := r.Next()
		if fault, ok := errors.AsType[*ReadError](err); ok && i == wrong && fault.Line == 5*i+3 {
			ad = fault.Ad
		} else if err != nil || i == wrong {
			t.Fatalf("ad %d: %v", i, err)
		}
		if sum, _ := (Context{My: ad}).Attr(NameOf("Sum")).Int(); sum != int64(i+1) || ad.Line() != 5*i+1 {
			t.Fatalf("ad %d has the sum %d, on line %d", i, sum, ad.Line())
		}
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) || r.parallel == nil {
		t.Errorf("it ends with %v, and was read in parallel: %v", err, r.parallel != nil)
	}
}

func TestALargeDumpThatIsCutOffSaysWhere(t *testing.T) {
	t.Parallel()
	dump := numberedDump(60_000, nil)
	broken := io.MultiReader(strings.NewReader(dump), iotest.ErrReader(io.ErrUnexpectedEOF))
	for want, input := range map[string]io.Reader{
		"dump:300001: the file is cut off: its last ad stops before Sum": strings.NewReader(dump + `Name = "last"`),
		"dump:300001: the file is cut off":                               broken,
		"dump:300001: expected NAME = VALUE":                             strings.NewReader(dump + "nonsense\n" + dump),
	} {
		if _, err := ReadAll(input, "dump"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, not %s", err, want)
		}
	}
}
