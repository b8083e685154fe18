package search

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{ // tokens that overlap the words are in brackets
		"read_text-file.v2": "read text file v2",
		"getHTTPResponse":   "[gethttpresponse] get http response",
		"listURLs IDs":      "[listurls] list urls ids",
		"base64Encode EC2":  "[base64encode] base64 encode ec2",
		"isUserAsleep":      "[isuserasleep] is user asleep",
		"Ｆｕｌｌ　Ｗｉｄｔｈ":        "full width",
		"Re\u0301sumé Файл": "resume файл",
		"读文件":               "读 [文] [读文] [件] 文件",
		"請幫我讀檔案吧":           "[我读] 读 [档] [读档] [案] 档案 [案吧]",
		"用Git，查":            "git 查",
		"鑫淼犇 鑫":             "[鑫] [淼] [鑫淼] [犇] [淼犇] 鑫",
		"검색":                "[검] [색] [검색]",
		"a\xffb":            "a b",
		"x " + strings.Repeat("y", maxWordBytes+1): "x",
	} {
		var got []string
		for _, token := range appendTokens(nil, text) {
			if token.kind != plainWord && token.kind != glossaryWord {
				token.text = "[" + token.text + "]"
			}
			got = append(got, token.text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gave %v, want %s", text, got, want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("getHTTPResponse 读文件，ＡＢ\xff")
	f.Fuzz(func(t *testing.T, text string) {
		place := 0
		for _, token := range appendTokens(nil, text) {
			if n := utf8.RuneCountInString(token.text); n == 0 || n > maxWordBytes || !utf8.ValidString(token.text) ||
				token.text != strings.ToLower(token.text) || token.position < place {
				t.Fatalf("%q gave %+v after place %d", text, token, place)
			}
			place = token.position
			if stem(token.text) == "" {
				t.Fatalf("%q has no stem", token.text)
			}
		}
	})
}

func TestCutValue(t *testing.T) {
	for text, want := range map[string][4]string{
		"open https://a.com/b?c=d now": {"open ", "url", "https://a.com/b?c=d", " now"},
		"打开https://a.com并截图":           {"打开", "url", "https://a.com", "并截图"},
		"write to amy@a.com, please":   {"write to ", "email", "amy@a.com", ", please"},
		`看看D:\报表\销售.xlsx里面`:            {"看看", "file", `D:\报表\销售.xlsx`, "里面"},
		"list ~/notes first":           {"list ", "file", "~/notes", " first"},
		"/etc/hosts":                   {"", "file", "/etc/hosts", ""},
	} {
		if before, kind, value, after := cutValue(text); [4]string{before, kind, value, after} != want {
			t.Errorf("%q gave %q", text, []string{before, kind, value, after})
		}
	}
	for _, text := range []string{"files/read_file", "create/update/delete", "截图/screenshot", "read / write", "@amy", "/help"} {
		if before, _, value, _ := cutValue(text); before != text {
			t.Errorf("%q has the value %q", text, value)
		}
	}
}
