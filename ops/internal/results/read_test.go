package results

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/fault"
)

func randomText(random *rand.Rand, length int) string {
	alphabet := []rune("aAb \n\"\\\x00<éÉ中😀\u2028\uFFFD")
	text := make([]rune, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestPagingReturnsEveryByte(t *testing.T) {
	s, random := newStore(t), rand.New(rand.NewPCG(1, 2))
	for range 100 {
		maxBytes := 1 + random.IntN(1<<random.IntN(13))
		texts := []string{randomText(random, random.IntN(40)), randomText(random, maxBytes+1+random.IntN(3*maxBytes))}
		answer := fitted(t, s.FitCall, content(textBlock(texts[0]), textBlock(texts[1])), limit(maxBytes))
		want := strings.Join(texts, "\n")
		same(t, "start", answer.Get("content.0.text").Str, want[:marker(answer).Get("nextOffset").Int()])
		same(t, "pages", strings.Join(pages(t, s, marker(answer).Get("handle").Str, "", maxBytes), ""), want)
	}
}

func TestOffsets(t *testing.T) {
	s := newStore(t)
	handle := stored(t, s, strings.Repeat("x", 2000)+"😀!", 1000)
	for offset, want := range map[int]string{2000: "😀!", 2001: "😀!", 2003: "😀!", 2004: "!", 2005: ""} {
		page, err := s.Read(owner, handle, Selection{Offset: offset})
		same(t, fmt.Sprint("error at ", offset), err, nil)
		same(t, fmt.Sprint("page at ", offset), page, Page{Text: want, TotalBytes: 2005})
	}
	for _, offset := range []int{-1, 2006, 1 << 62} {
		_, err := s.Read(owner, handle, Selection{Offset: offset})
		contains(t, fmt.Sprint(err), "invalid_request", "from 0 to 2005")
	}
}

func TestQuery(t *testing.T) {
	s, gap := newStore(t), strings.Repeat("-", 1000)
	text := "İ" + gap + "A.c* ÉCOLE a.C*" + gap + "abc 链接" + gap + "a.c*"
	handle := stored(t, s, text, 3000)
	for query, want := range map[string]string{
		"a.c*":   "[offset 830; 2 matches, the first at 1002]\n" + text[830:1178] + "\n\n[offset 2856; match at 3028]\n" + text[2856:],
		"école":  "match at 1007]",
		"链接":     "match at 2022]",
		"İ":      "[offset 0; match at 0]",
		"absent": "[No match from offset 0",
	} {
		page, err := s.Read(owner, handle, Selection{Query: query})
		same(t, "error", err, nil)
		same(t, "nextOffset", page.NextOffset, nil)
		contains(t, page.Text, want)
	}
	_, err := s.Read(owner, handle, Selection{Query: strings.Repeat("q", maxQueryBytes+1)})
	same(t, "a long query is refused", fault.Is(err, fault.InvalidRequest), true)
}

var heading = regexp.MustCompile(`\[offset (\d+); (?:(\d+) matches, the first|match) at (\d+)\]\n`)

func TestQueryPagesCountEveryMatchOnce(t *testing.T) {
	s, random := newStore(t), rand.New(rand.NewPCG(3, 4))
	for range 20 {
		maxBytes := 600 + random.IntN(4000)
		text := strings.ReplaceAll(randomText(random, 10_000), `\`, "|") // an escape would match in more ways than Count knows
		query := randomText(random, 1+random.IntN(3))
		found := 0
		for _, page := range pages(t, s, stored(t, s, text, maxBytes), query, maxBytes) {
			page, _, _ = strings.Cut(page, "\n\n[More matches")
			windows := heading.Split(page, -1)[1:]
			for i, numbers := range heading.FindAllStringSubmatch(page, -1) {
				start, _ := strconv.Atoi(numbers[1])
				count, _ := strconv.Atoi(numbers[2])
				first, _ := strconv.Atoi(numbers[3])
				found += max(count, 1)
				same(t, "window", strings.HasPrefix(text[start:], strings.TrimSuffix(windows[i], "\n\n")), true)
				same(t, "match", strings.ToLower(text[first:first+len(query)]), strings.ToLower(query))
			}
		}
		same(t, "matches of "+quote(query), found, strings.Count(strings.ToLower(text), strings.ToLower(query)))
	}
}

const fiftyMB = 50_000_000

func storeFiftyMB(t testing.TB) (*Store, string) {
	s := newStore(t)
	result := content(`{"type":"text","text":"` + strings.Repeat("One Line. ", fiftyMB/10) + `The Néedle"}`)
	answer, err := s.FitCall([]byte(result), limit(50_000))
	same(t, "error", err, nil)
	return s, marker(gjson.ParseBytes(answer)).Get("handle").Str
}

func TestFiftyMegabytesOnOneLineAreStoredAndSearched(t *testing.T) {
	s, handle := storeFiftyMB(t)
	page, err := s.Read(owner, handle, Selection{Query: "the NÉEDLE"})
	same(t, "error", err, nil)
	same(t, "matches", *page.Matches, 1)
	same(t, "page", page, Page{
		Matches:    page.Matches,
		Text:       "[offset 49999800; match at 50000000]\n" + strings.Repeat("One Line. ", 20) + "The Néedle",
		TotalBytes: fiftyMB + 11,
	})
}

func BenchmarkReadFiftyMB(b *testing.B) {
	s, handle := storeFiftyMB(b)
	for name, query := range map[string]string{"page": "", "rare query": "the néedle", "common query": "line"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := s.Read(owner, handle, Selection{Query: query}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestCutsFallAtALinesEnd(t *testing.T) {
	s, csv := newStore(t), strings.Join(numbered("%d,北京,8066\n", 600), "")
	for maxBytes := 1000; maxBytes < 1020; maxBytes++ {
		answer := fitted(t, s.FitCall, content(textBlock(csv)), limit(maxBytes))
		handle := marker(answer).Get("handle").Str
		for _, page := range append(pages(t, s, handle, "", maxBytes), answer.Get("content.0.text").Str) {
			same(t, "the end of "+page, strings.HasSuffix(page, ",8066\n"), true)
		}
		found := pages(t, s, handle, "283,", maxBytes)[0]
		same(t, "whole rows in "+found, regexp.MustCompile(`\A\[.*\]\n(28\d,北京,8066\n)+\z`).MatchString(found), true)
	}

	first := pages(t, s, stored(t, s, "title\n"+fiveKB, 1000), "", 1000)[0]
	same(t, "a line's end that is far off is not used", len(first) > 700, true)
}

func TestMatchesAreCountedInTheWholeDocument(t *testing.T) {
	s := newStore(t)
	handle := stored(t, s, strings.Repeat("hit"+strings.Repeat("-", 997), 300), 200_000)
	for _, c := range []struct {
		selection   Selection
		shown, next int
	}{
		{Selection{MaxMatches: new(0)}, 0, 0},
		{Selection{MaxMatches: new(2), Offset: 1}, 2, 3000},
		{Selection{MaxMatches: new(200)}, 200, 200_000},
		{Selection{MaxMatches: new(1 << 40)}, 300, -1},
		{Selection{Offset: 299_001}, 0, -1},
		{Selection{MaxBytes: 1100}, 4, 4000},
	} {
		c.selection.Query = "HIT"
		page, err := s.Read(owner, handle, c.selection)
		same(t, "error", err, nil)
		same(t, "matches", *page.Matches, 300)
		same(t, "shown", strings.Count(page.Text, "hit"), c.shown)
		same(t, "nextOffset", *cmp.Or(page.NextOffset, new(-1)), c.next)
	}
}

func TestMaxBytesLowersOnlyItsOwnRequest(t *testing.T) {
	s, l := newStore(t), limit(1000)
	l.PageBytes = 3000
	answer := fitted(t, s.FitCall, content(textBlock(fiveKB)), l)
	same(t, "the answer is within its bound", len(answer.Raw) <= 1000, true)
	for maxBytes, want := range map[int]int{0: 3000, 500: 500, 9000: 3000} {
		page, err := s.Read(owner, marker(answer).Get("handle").Str, Selection{MaxBytes: maxBytes})
		if size := len(page.Text); err != nil || size > want-200 || size < want-300 {
			t.Errorf("maxBytes %d: %d bytes, %v", maxBytes, size, err)
		}
	}
}
