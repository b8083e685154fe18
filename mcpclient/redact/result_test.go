package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/jsonenc"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestResult(t *testing.T) {
	const key = "ntn_0123456789?>~abc"
	r := knowing(key, "202611000000000301", `{"pin":"密碼","n":1}`)
	fill := strings.NewReplacer("SECRET", key, "BLOB", encoded("a file with "+key+" in it"), "CLEAN", encoded("a picture"),
		"UTF16", strings.Join(strings.Split(key, ""), `\u0000`),
		"WITHHELD", `"text":"This data is withheld, because it holds a credential: [redacted KEY]"`)
	for raw, want := range map[string]string{
		`{"text": "\ud83d a=SECRET\n\u00e9", "n": 1.50}`: `{"text": "\ud83d a=[redacted KEY]\n\u00e9", "n": 1.50}`,
		`{"SECRET":["SECRET, SECRET"]}`:                  `{"[redacted KEY]":["[redacted KEY], [redacted KEY]"]}`,
		`"C:\\SECRET 100%SECRET"`:                        `"C:\\[redacted KEY] 100%[redacted KEY]"`,
		`"a\SECRET"`:                                     `"a[redacted KEY]"`,
		`"UTF16"`:                                        `"[redacted KEY]"`,
		`[1,-202611000000000301.5,2]`:                    `[1,"[redacted KEY]",2]`,
		`{"a":{"pin":"密碼","n":1}}`:                       `{"a":{"[redacted KEY]":"[redacted KEY]","[redacted KEY]":"[redacted KEY]"}}`,
		`"Basic BLOB and CLEAN"`:                         `"Basic [redacted KEY] and CLEAN"`,

		`{"content":[{"type":"image","data":"CLEAN"},{"data":"BLOB","type":"image"},{"type":"text","text":"SECRET"}],"structuredContent":{"data":"BLOB"}}`: `{"content":[{"type":"image","data":"CLEAN"},{"type":"text",WITHHELD},{"type":"text","text":"[redacted KEY]"}],"structuredContent":{"data":"[redacted KEY]"}}`,
		`{"content":[{"type":"resource","resource":{"uri":"a:b","blob":"BLOB"}}]}`:                                                                         `{"content":[{"type":"resource","resource":{"uri":"a:b","mimeType":"text/plain",WITHHELD}}]}`,
		` {"contents": [{"uri":"a:b","blob":"BLOB"}]}`:                                                                                                     `{"contents": [{"uri":"a:b","mimeType":"text/plain",WITHHELD}]}`,
		`{"messages":[{"role":"user","content":{"type":"audio","data":"BLOB"}}]}`:                                                                          `{"messages":[{"role":"user","content":{"type":"text",WITHHELD}}]}`,
	} {
		if got := string(r.Result([]byte(fill.Replace(raw)))); got != fill.Replace(want) {
			t.Errorf("%s became %s", raw, got)
		}
	}
	clean := []byte(`{"text":"ntn_0123456789 \n%20"}`)
	if got := r.Result(clean); &got[0] != &clean[0] || len(got) != len(clean) {
		t.Errorf("a clean result became %s", got)
	}
}

func TestBase64IsWithheldAtAnyAlignmentAndWrapping(t *testing.T) {
	const key = `p"ss/wörd?>~1`
	r := knowing(key)
	lines := regexp.MustCompile(`.{76}`)
	for before := range 60 {
		for _, inside := range []string{key, jsonenc.Quote(key)} {
			data := []byte(strings.Repeat("x", before) + inside + strings.Repeat("y", 100))
			plain := base64.StdEncoding.EncodeToString(data)
			for _, text := range []string{
				plain, base64.RawURLEncoding.EncodeToString(data), lines.ReplaceAllString(plain, `$0\r\n`), strings.ReplaceAll(plain, "/", `\/`),
			} {
				if got := string(r.Result([]byte(`"Data:\n` + text + `."`))); !strings.HasPrefix(got, `"Data:\n[redacted KEY]`) || len(got) > 30 {
					t.Fatalf("%s became %s", text, got)
				}
			}
		}
	}
}

func TestACredentialIsFoundAcrossChunks(t *testing.T) {
	r := knowing(`twelve"bytes`)
	for before := chunkBytes - 20; before < chunkBytes+3; before++ {
		padding := strings.Repeat(".", before)
		if got := string(r.Result([]byte(`"` + padding + `twelve\u0022bytes"`))); got != `"`+padding+`[redacted KEY]"` {
			t.Fatalf("after %d bytes: %s", before, got[before:])
		}
	}
}

func FuzzResultStaysValid(f *testing.F) {
	f.Add("0041-and-more", `{"a":"\u0041-and-more"}`)
	f.Add(`some","other`, `["some","other"]`)
	f.Add(`a-backslash-\`, `["a-backslash-\"",{"blob":"YS1iYWNrc2xhc2gtXA=="}]`)
	f.Add("\xaf\x86-half-a-letter", `"密-half-a-letter"`)
	f.Fuzz(func(t *testing.T, secret, raw string) {
		if got := knowing(secret).Result([]byte(raw)); json.Valid([]byte(raw)) && !json.Valid(got) {
			t.Errorf("%s became %s", raw, got)
		}
	})
}

// BenchmarkResult searches results of 25 MB for 50 credentials, of which the shortest has 12 bytes.
func BenchmarkResult(b *testing.B) {
	const size = 25_000_000
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(5, 6))
	var values []string
	for i := range 25 {
		values = append(values, "sk-"+randomText(random, letters, 40+10*i), randomText(random, letters+`!"%&/+\`, 12+i))
	}
	r := knowing(values...)
	repeated := func(format string) string {
		var text strings.Builder
		for text.Len() < size {
			quoted := jsonenc.Quote(fmt.Sprintf(format, random.IntN(1e6), randomText(random, letters, 3+random.IntN(12))))
			text.WriteString(quoted[1 : len(quoted)-1])
		}
		return text.String()
	}
	log := repeated("2026-03-08 12:00:01 INFO request %d from %s was answered in time\n")
	for name, text := range map[string]string{
		"log":            log,
		"JSON":           repeated(`{"id":%d,"name":"%s","city":"台北","paid":true},`),
		"HTML":           repeated(`<li><a href="/find?q=order%%20%d&amp;sort=date">%s &amp; sons</a></li>` + "\n"),
		"base64":         randomText(random, letters+"+/", size),
		"log with a key": log + values[0],
	} {
		raw := []byte(`{"content":[{"type":"text","text":"` + text + `"}]}`)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(raw)))
			b.ReportAllocs()
			for b.Loop() {
				r.Result(raw)
			}
		})
	}
}
