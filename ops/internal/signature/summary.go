package signature

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/clip"
	"queqiao-mcp/mcpclient/lazy"
)

const (
	// A summary may have one character for each summaryRatio bytes of its definition, within these bounds.
	summaryRatio    = 12
	minSummaryLimit = 56
	maxSummaryLimit = 160

	maxExtraBytes   = 30   // that a summary may take to finish a phrase
	maxOpeningBytes = 4096 // how much of a description is looked at
)

var (
	markup = strings.NewReplacer("```", "~~~", "**", "", "`", "")
	link   = lazy.Regexp(`!?\[([^\]]*)\]\([^)]*\)`)
)

// Summary returns about the first sentence of a tool's description, or else its title, on one line.
func Summary(definition []byte) string {
	tool := gjson.ParseBytes(definition)
	limit := min(max(len(definition)/summaryRatio, minSummaryLimit), maxSummaryLimit)
	for _, path := range []string{"description", "title", "annotations.title"} {
		if text := FirstSentence(tool.Get(path).Str, limit); text != "" {
			return text
		}
	}
	return ""
}

// FirstSentence returns the first sentence of a Markdown text, on one line of about limit characters at most.
func FirstSentence(text string, limit int) string {
	return shortenAtPhrase(cutAtSentenceEnd(firstParagraph(clip.Text(text, maxOpeningBytes))), limit)
}

// firstParagraph returns the first prose of a Markdown text, or its first heading if it has no prose.
func firstParagraph(text string) string {
	var heading, paragraph string
	inCode := false
	for line := range strings.Lines(text) {
		line = oneLine(markup.Replace(link().ReplaceAllString(line, "$1")))
		marker, rest, _ := strings.Cut(line, " ")
		isFence := strings.HasPrefix(line, "~~~")
		isHeading := marker != "" && strings.Trim(marker, "#") == ""
		isItem := slices.Contains([]string{"-", "*", "+", "•", "1."}, marker)
		isTag := strings.HasPrefix(line, "<") && strings.Index(line, ">") == len(line)-1
		isProse := !inCode && !isFence && !isHeading && !isTag && strings.ContainsFunc(line, isAlphanumeric)
		if paragraph != "" && (!isProse || startsParagraph(paragraph, line, isItem)) {
			break
		}
		switch {
		case isFence:
			inCode = !inCode
		case isHeading && !inCode && heading == "":
			heading = rest
		case isProse && (isItem || marker == ">"):
			paragraph += " " + rest
		case isProse:
			paragraph += " " + line
		}
	}
	if paragraph == "" {
		return heading
	}
	return paragraph[1:]
}

// startsParagraph reports whether line is a list item or a label such as "Args:", and not the rest of a wrapped
// sentence. After a colon, either still belongs to the paragraph.
func startsParagraph(paragraph, line string, isItem bool) bool {
	first, _, _ := strings.Cut(line, " ")
	return !strings.HasSuffix(paragraph, ":") && (isItem || strings.HasSuffix(first, ":"))
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func cutAtSentenceEnd(text string) string {
	for i, r := range text {
		end := i + utf8.RuneLen(r)
		switch r {
		case '。', '！', '？':
			return text[:end]
		case '.', '!', '?':
			if strings.HasPrefix(text[end:], " ") && !endsInAbbreviation(text[:i]) {
				return text[:end]
			}
		}
	}
	return text
}

func endsInAbbreviation(text string) bool {
	word := strings.ToLower(text[strings.LastIndexAny(text, " (")+1:])
	return slices.Contains([]string{"e.g", "eg", "i.e", "ie", "vs", "cf", "incl", "approx", "u.s", "a.k.a", "1"}, word) ||
		strings.HasSuffix(word, ".")
}

// oneLine puts text on one line, without control or invisible characters.
func oneLine(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, text)
	return strings.Join(strings.Fields(visible), " ")
}

// phraseEnd matches what follows a phrase.
var phraseEnd = lazy.Regexp(`[,;:] |[，；：、（]| [(—–-] ?| (?:and|or|but|so|that|which|when|if|by|for|from|with|using|including|in|to|such as) `)

// shortenAtPhrase cuts text to about limit characters. It rather finishes the sentence or a phrase, if that takes
// only a few more bytes, or else stops at an earlier phrase or word.
func shortenAtPhrase(text string, limit int) string {
	end := len(fmt.Sprintf("%.*s", limit, text))
	if len(text) <= end+maxExtraBytes {
		return text
	}
	cut := strings.LastIndexByte(text[:end], ' ')
	if cut <= end*3/4 {
		cut = end
	}
	for _, at := range phraseEnd().FindAllStringIndex(text, -1) {
		if at[0] > end*3/4 && at[0] <= end+maxExtraBytes {
			if cut = at[0]; cut >= end {
				break
			}
		}
	}
	return strings.TrimRight(text[:cut], ",;: ") + ellipsis
}
