package classad

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// xmlValue is any element of an -xml dump: an ad, an attribute or a value.
type xmlValue struct {
	XMLName xml.Name
	Name    string     `xml:"n,attr"`
	Truth   string     `xml:"v,attr"`
	Text    string     `xml:",chardata"`
	Items   []xmlValue `xml:",any"`
}

func (r *Reader) xmlReader() func() (*Ad, error) {
	// The decoder holds a whole element in memory.
	element := &io.LimitedReader{R: r.input}
	decoder := xml.NewDecoder(element)
	// The text is UTF-8 by now, whatever its heading says.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return func() (*Ad, error) {
		element.N = maxAdBytes + maxFillerBytes
		ad, err := r.nextElement(decoder)
		if _, named := errors.AsType[*ReadError](err); named {
			return nil, err
		}
		if element.N == 0 {
			return nil, r.fail(adTooLarge)
		}
		if wrong, ok := errors.AsType[*xml.SyntaxError](err); ok {
			r.line = wrong.Line
			return nil, r.fail("the XML is cut off or damaged: " + wrong.Msg)
		}
		if errors.Is(err, io.EOF) {
			return nil, err
		}
		if err != nil {
			return nil, r.failed(err)
		}
		for _, a := range ad.Items {
			r.builder.add(r.line, []byte(a.Name), []byte(a.joinItems("")), NewSyntax)
		}
		return r.finish()
	}
}

func (r *Reader) nextElement(decoder *xml.Decoder) (ad xmlValue, err error) {
	for {
		before := decoder.InputOffset()
		token, err := decoder.Token()
		r.line, _ = decoder.InputPos()
		if err := cmp.Or(err, r.passOver(int(decoder.InputOffset()-before))); err != nil {
			return ad, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "c" {
			err = decoder.DecodeElement(&ad, &start)
			return ad, err
		}
	}
}

func (v *xmlValue) joinItems(separator string) string {
	texts := make([]string, len(v.Items))
	for i := range v.Items {
		texts[i] = v.Items[i].expression()
	}
	return strings.Join(texts, separator)
}

// expression writes the element in new ClassAd syntax.
func (v *xmlValue) expression() string {
	// A string has the escapes of new ClassAd syntax already, but for its quotes.
	quoted := `"` + strings.ReplaceAll(v.Text, `"`, `\"`) + `"`
	switch v.XMLName.Local {
	case "s":
		return quoted
	case "b":
		return BoolValue(v.Truth == "t").String()
	case "un":
		return "undefined"
	case "er":
		return "error"
	case "at":
		return "absTime(" + quoted + ")"
	case "rt":
		return "relTime(" + quoted + ")"
	case "r":
		if strings.ContainsAny(v.Text, "nN") { // INF and NaN
			return "real(" + quoted + ")"
		}
	case "l":
		return "{" + v.joinItems(",") + "}"
	case "c":
		return "[" + v.joinItems(";") + "]"
	case "a":
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(v.Name) + "'=" + v.joinItems("")
	}
	return v.Text
}
