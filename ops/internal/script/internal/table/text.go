package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\uFEFF"
	unreadable    = "\uFFFD"
	fetchBytes    = "Fetch the file with a tool that gives its bytes, such as read_media_file"
)

// decode gives the text of bytes in an encoding of the web, over which a byte order mark wins.
func decode(data []byte, label string) (string, error) {
	label = cmp.Or(label, "utf-8")
	chosen, err := htmlindex.Get(label)
	if err != nil || chosen == encoding.Replacement {
		return "", fmt.Errorf(`there is no encoding %s. Name one of the web's, such as "big5", "gbk", "shift_jis", "utf-16le" or "windows-1252"`, excerpt(label))
	}
	if chosen == simplifiedchinese.GBK { // the web reads it as its superset
		chosen = simplifiedchinese.GB18030
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(chosen.NewDecoder()), data) // a decoder writes U+FFFD for what is not valid
	text, isUTF8 := string(decoded), utf8.Valid(data)
	switch {
	case isUTF8 && text == strings.TrimPrefix(string(data), byteOrderMark):
		return text, checkNotUTF16(text)
	case isUTF8 && !bytes.Contains(data, []byte{0}) && bytes.ContainsFunc(data, isBeyondASCII):
		return "", fmt.Errorf("the bytes are UTF-8, which %q would garble. Leave out the option encoding", label)
	case strings.Contains(text, unreadable):
		return "", fmt.Errorf(`the bytes are not %s in line %d. Name their encoding, as in readTable(source, {encoding: "big5"}). %s`,
			label, lineOf(text, unreadable), readings(data))
	}
	return text, nil
}

func isBeyondASCII(r rune) bool { return r >= utf8.RuneSelf }

// readings shows some text in the usual encodings, for the caller to see which is right.
func readings(data []byte) string {
	sample := data[max(0, bytes.IndexFunc(data, isBeyondASCII)):]
	sample, _, _ = bytes.Cut(sample[:min(len(sample), 200)], []byte("\n"))
	labels := []string{"big5", "gbk", "shift_jis", "windows-1252"}
	return "They read " + listOf(labels, len(labels), func(label string) string {
		each, _ := htmlindex.Get(label)
		text, _ := each.NewDecoder().Bytes(sample)
		return fmt.Sprintf("%.16q in %s", bytes.TrimSpace(text), label)
	})
}

// checkDecoded refuses a text that was made of bytes which were not UTF-8.
func checkDecoded(text string) error {
	switch {
	case strings.HasPrefix(text, zipMark):
		return errors.New("that is a workbook which was read as text. " + fetchBytes)
	case strings.HasPrefix(text, "UEsDB"):
		return errors.New("that is a workbook in base64. Give it as Uint8Array.fromBase64(text)")
	case strings.Contains(text, unreadable):
		return fmt.Errorf(`line %d has unreadable characters (U+FFFD), so the file is probably not UTF-8. %s, and name the encoding, as in readTable(result, {encoding: "big5"}). `+
			"To take the text as it is, give new TextEncoder().encode(text)", lineOf(text, unreadable), fetchBytes)
	}
	return checkNotUTF16(text)
}

func checkNotUTF16(text string) error {
	if first, _, _ := strings.Cut(text, "\n"); strings.Count(first, "\x00") > 1 || strings.Contains(text, "\n\x00") {
		return errors.New(`the text has NUL characters, as UTF-16 has. Give its bytes, with {encoding: "utf-16le"}`)
	}
	return nil
}

func lineOf(text, part string) int {
	before, _, _ := strings.Cut(text, part)
	return 1 + strings.Count(before, "\n")
}

// text reads CSV or HTML, also out of the JSON or the fence in which a tool has put it.
func (r *reader) text(text string) (grid, error) {
	trimmed := strings.TrimSpace(text)
	first, rest, _ := strings.Cut(trimmed, "\n")
	isJSON := strings.IndexAny(first, `"[{`) == 0 && gjson.Valid(trimmed)
	switch {
	case strings.HasPrefix(first, "```") && strings.HasSuffix(rest, "\n```"):
		return r.text(strings.TrimSuffix(rest, "```"))
	case isJSON && first[0] == '"':
		return r.text(gjson.Parse(trimmed).Str)
	case isJSON:
		if tables := tablesIn(gjson.Parse(trimmed)); tables != "" {
			return r.page(tables)
		}
		return grid{}, errors.New("that is JSON, and no CSV, HTML or workbook. Use the result's data, or JSON.parse")
	case regexp.MustCompile(`(?i)^<(!|\?xml|[a-z][\w-]*(\s|/?>))`).MatchString(first) && strings.Contains(trimmed, "</"):
		return r.page(trimmed)
	case !strings.ContainsAny(first, separators) && hasTable(trimmed): // a tool's words come first
		for line := range strings.Lines(trimmed) {
			if tables := tablesIn(gjson.Parse(line)); tables != "" && gjson.Valid(line) {
				return r.page(tables)
			}
		}
		return r.page(trimmed)
	case rest == "" && regexp.MustCompile(`(?i)\.(csv|tsv|txt|xls[xm]?|html?)$|^https?://|^r_\w+$`).MatchString(first):
		return grid{}, fmt.Errorf("%s names a table, but does not hold one. Read it first, and give the result", excerpt(first))
	}
	return r.csv(text)
}

func hasTable(text string) bool {
	return strings.Contains(text, "/table>") || strings.Contains(text, "/TABLE>") || strings.Contains(text, `/table\u003`) // as some JSON has it
}

// tablesIn joins the strings in a JSON value that hold an HTML table.
func tablesIn(value gjson.Result) (tables string) {
	if value.Type == gjson.JSON {
		for _, member := range value.ForEach {
			tables += tablesIn(member)
		}
	} else if hasTable(value.Str) {
		tables = value.Str
	}
	return tables
}
