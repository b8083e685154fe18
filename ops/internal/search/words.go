package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"queqiao-mcp/mcpclient/lazy"
	"queqiao-mcp/ops/internal/search/glossary"
)

const maxWordBytes = 48 // anything longer is a hash or encoded data

// A token is a lower-case piece of a text.
type token struct {
	text     string
	kind     tokenKind
	position int              // counted in words; tokens that overlap share one
	senses   []glossary.Sense // of a glossaryWord
	inValue  bool             // it lies in a URL, an email address or a path of a query
}

type tokenKind int

const (
	plainWord    tokenKind = iota
	joinedWord             // "github", which comes before the plain words "git" and "hub"
	glossaryWord           // a Chinese word with English meanings
	// Text without spaces also gives its characters and their pairs, which need no dictionary.
	character
	unknownPair     // neither character is in a word of the glossary
	overlappingPair // it overlaps a word of the glossary
)

// A tokenizer gathers the tokens of one text.
type tokenizer struct {
	tokens   []token
	position int
}

// appendTokens splits text at punctuation, at changes of case, and between Chinese words.
func appendTokens(tokens []token, text string) []token {
	t := tokenizer{tokens: tokens}
	for rest := norm.NFKC.String(text); rest != ""; {
		var run string
		var kind script
		switch run, kind, rest = cutRun(rest); kind {
		case spaced:
			t.splitCase(run)
		case unspaced:
			t.splitUnspaced(run)
		}
	}
	return t.tokens
}

func (t *tokenizer) emit(text string, kind tokenKind, senses []glossary.Sense) {
	if len(text) <= maxWordBytes {
		t.tokens = append(t.tokens, token{text: text, kind: kind, position: t.position, senses: senses})
	}
}

func (t *tokenizer) emitWord(text string) {
	t.emit(fold(text), plainWord, nil)
	t.position++
}

// A script is a class of characters, by how its words are separated.
type script int

const (
	separator script = iota
	spaced
	unspaced
)

func scriptOf(r rune) script {
	switch {
	case 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9':
		return spaced
	case r < utf8.RuneSelf:
		return separator
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai):
		return unspaced
	case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
		return spaced
	}
	return separator
}

// cutRun cuts text where its first script ends.
func cutRun(text string) (run string, kind script, rest string) {
	for i, r := range text {
		if i == 0 {
			kind = scriptOf(r)
		} else if scriptOf(r) != kind {
			return text[:i], kind, text[i:]
		}
	}
	return text, kind, ""
}

// splitCase splits camel case. Unlike the libraries for it, it keeps "S3", "base64" and "URLs" whole.
func (t *tokenizer) splitCase(run string) {
	start, previous := 0, rune(0)
	for i, r := range run {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(previous) || startsWord(run[i+utf8.RuneLen(r):])) {
			if start == 0 {
				t.emit(fold(run), joinedWord, nil)
			}
			t.emitWord(run[start:i])
			start = i
		}
		previous = r
	}
	t.emitWord(run[start:])
}

// startsWord reports whether a capital before rest begins a word, rather than ending an acronym.
func startsWord(rest string) bool {
	next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(rest, "s"))
	return unicode.IsLower(next)
}

// splitUnspaced emits the glossary's words in run, and its characters and their pairs. Chinese stop
// words give no token and take no position.
func (t *tokenizer) splitUnspaced(run string) {
	run, words := unspacedWords(run)
	if len(words) == 1 && !words[0].Known {
		t.emitWord(run)
		return
	}
	offset, previousStart := 0, -1 // of this word and of the previous character, in run
	var previous glossary.Word     // the word that holds the previous character
	for _, word := range words {
		for i, r := range word.Text {
			start := offset + i
			end := start + utf8.RuneLen(r)
			if !word.IsStopWord() && (!word.Known || run[start:end] != word.Text) {
				t.emit(run[start:end], character, nil)
			}
			switch {
			case previousStart < 0, previous.IsStopWord() && word.IsStopWord():
			case !previous.Known && !word.Known:
				t.emit(run[previousStart:end], unknownPair, nil)
			case previousStart != offset || end != offset+len(word.Text): // else the pair is the word
				t.emit(run[previousStart:end], overlappingPair, nil)
			}
			previous, previousStart = word, start
		}
		if word.Senses != nil {
			t.emit(word.Text, glossaryWord, word.Senses)
		}
		if !word.IsStopWord() {
			t.position++
		}
		offset += len(word.Text)
	}
}

// unspacedWords returns run in Simplified characters, and its words. Text without Chinese
// characters does not load the glossary: each of its characters is an unknown word.
func unspacedWords(run string) (simplified string, words []glossary.Word) {
	if strings.ContainsFunc(run, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
		run = glossary.Simplify(run)
		return run, glossary.Split(run)
	}
	for text := range strings.SplitSeq(run, "") {
		words = append(words, glossary.Word{Text: text})
	}
	return run, words
}

// fold lowers the case and drops the accents of Latin letters.
func fold(word string) string {
	if utf8.RuneCountInString(word) == len(word) {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Latin, r) {
			r, _ = utf8.DecodeRuneInString(norm.NFD.String(string(r)))
		}
		return unicode.ToLower(r)
	}, word)
}

// canonicalName leaves only folded letters and digits, so that every style of a name reads the same.
func canonicalName(name string) string {
	return strings.Map(func(r rune) rune {
		if scriptOf(r) == separator {
			return -1
		}
		return r
	}, fold(norm.NFKC.String(name)))
}

// head returns the first size bytes of text. A character cut in two reads as a separator.
func head(text string, size int) string { return text[:min(len(text), size)] }

func isOneCharacter(text string) bool { return utf8.RuneCountInString(text) == 1 }

// maxBytesToValue is how far ahead a value is looked for, since the pattern is slow.
const maxBytesToValue = 512

// valuePattern matches the values that people put in a request. Chinese has no spaces around them, so
// a value ends at its last ASCII character.
var valuePattern = lazy.Regexp(`(https?://[!-~]+)` +
	`|([\w.+-]+@[\w-]+\.[\w.-]+)` +
	`|(?:^|[^\w./\\-])((?:[A-Za-z]:[\\/]|[~.]{1,2}/|/[\w.-]+/)(?:[^\s，。]*[\\/])?(?:[^\s，。]*\.\w+|[!-~]+))`)

// valueKinds has an English word for each group of valuePattern.
var valueKinds = [...]string{1: "url", 2: "email", 3: "file"}

// queryTokens returns the tokens of a query, and marks those in a URL, an email address or a path.
// Such a value is meant for the tool, and its words are a poor guide to which tool that is:
// "save this to ~/notes/meeting.md" is not about meetings. Its kind is a better guide, and comes before it.
func queryTokens(query string) (tokens []token) {
	for query != "" {
		before, kind, value, after := cutValue(query)
		tokens = appendTokens(tokens, before)
		tokens = appendTokens(tokens, kind)
		for _, t := range appendTokens(nil, value) {
			t.inValue = true
			tokens = append(tokens, t)
		}
		query = after
	}
	return tokens
}

// cutValue cuts text around its first value. If it has none, all of it comes before.
func cutValue(text string) (before, kind, value, after string) {
	if start := head(text, maxBytesToValue); strings.ContainsAny(start, `/\@`) {
		bounds := valuePattern().FindStringSubmatchIndex(start)
		for group := 1; 2*group < len(bounds); group++ {
			if from, to := bounds[2*group], bounds[2*group+1]; from >= 0 {
				return text[:from], valueKinds[group], text[from:to], text[to:]
			}
		}
	}
	return text, "", "", ""
}
