package elicit

import (
	"strings"
	"testing"

	"queqiao-mcp/mcpclient/fault"
)

var booking = Question{Mode: Form, Schema: []byte(`{"type":"object","required":["name","guests"],"properties":{
	"name":{"type":"string","minLength":2,"maxLength":3},
	"guests":{"type":"integer","minimum":1,"maximum":8,"default":2},
	"tip":{"type":"number"},
	"a.b":{"type":"boolean"},
	"code":{"type":"string","pattern":"^[A-Z]+$"},
	"odd":{"type":"string","pattern":"(?=x)"},
	"note":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null},
	"mail":{"type":"string","format":"email"},
	"site":{"type":"string","format":"uri"},
	"day":{"type":"string","format":"date"},
	"at":{"type":"string","format":"date-time"},
	"seat":{"type":"string","enum":["in","out"]},
	"wine":{"type":"string","oneOf":[{"const":"r","title":"Red"},{"const":"w","title":"White"}]},
	"sides":{"type":"array","maxItems":1,"items":{"anyOf":[{"const":"rice","title":"Rice"},{"const":"soup","title":"Soup"}]}}}}`)}

func TestCheckFillsDefaultsAndKeepsValuesAsGiven(t *testing.T) {
	for given, want := range map[string]string{
		`{"name":"鹊桥人"}`:                                     `{"guests":2,"name":"鹊桥人"}`,
		`{"name":"<b>","guests":null,"tip":null}`:            `{"guests":2,"name":"<b>"}`,
		`{"name":"Al","guests":8,"tip":9007199254740993}`:    `{"guests":8,"name":"Al","tip":9007199254740993}`,
		`{"name":"Al","a.b":false,"odd":"y","note":"hello"}`: `{"a.b":false,"guests":2,"name":"Al","note":"hello","odd":"y"}`,
		`{"name":"Al","sides":["soup"],"wine":"w"}`:          `{"guests":2,"name":"Al","sides":["soup"],"wine":"w"}`,
		`{"name":"Al","mail":"a@b.tw","day":"2026-02-28"}`:   `{"day":"2026-02-28","guests":2,"mail":"a@b.tw","name":"Al"}`,
	} {
		if got, err := booking.Check(Reply{Action: Accept, Content: []byte(given)}); err != nil || string(got.Content) != want {
			t.Errorf("%s gave %s, %v", given, got.Content, err)
		}
	}
}

func TestCheckSaysWhatDoesNotFit(t *testing.T) {
	for given, want := range map[string]string{
		``:                          `"name" is required`,
		`[1]`:                       `must be a JSON object`,
		`{"name":`:                  `must be a JSON object`,
		`{"name":7,"guests":"2"}`:   `"name" must be a string; "guests" must be a whole number.`,
		`{"name":"鹊"}`:              `"name" must have at least 2 characters`,
		`{"guests":1.5}`:            `"guests" must be a whole number`,
		`{"guests":9}`:              `"guests" must be at most 8`,
		`{"guest":3}`:               `"guest" is not one of its fields, which are ["name","guests",`,
		`{"tip":"1"}`:               `"tip" must be a number`,
		`{"a.b":"yes"}`:             `"a.b" must be true or false`,
		`{"code":"a"}`:              `"code" must match the pattern ^[A-Z]+$`,
		`{"mail":"Al <a@b.tw>"}`:    `"mail" must be an email address`,
		`{"site":"example.com"}`:    `"site" must be a URI`,
		`{"day":"2026-02-30"}`:      `"day" must be a date`,
		`{"at":"2026-02-03 10:00"}`: `"at" must be a time`,
		`{"seat":"In"}`:             `"seat" must be one of "in", "out"`,
		`{"wine":"Red"}`:            `"wine" must be one of "r", "w"`,
		`{"sides":"rice"}`:          `"sides" must be an array`,
		`{"sides":["egg"]}`:         `each item must be one of "rice", "soup"`,
		`{"sides":["rice","soup"]}`: `"sides" must have at most 1 items`,
	} {
		if _, err := booking.Check(Reply{Action: Accept, Content: []byte(given)}); !fault.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", given, err)
		}
	}
}

func TestOnlyAnAcceptedFormHasContent(t *testing.T) {
	content := []byte(`{"name":7}`)
	if got, err := booking.Check(Reply{Action: Decline, Content: content}); err != nil || got.Content != nil {
		t.Errorf("a decline gave %s, %v", got.Content, err)
	}
	if got, err := (Question{Mode: URL}).Check(Reply{Action: Accept, Content: content}); err != nil || got.Content != nil {
		t.Errorf("an accepted URL gave %s, %v", got.Content, err)
	}
	if got, err := (Question{Mode: Form}).Check(Reply{Action: Accept}); err != nil || string(got.Content) != "{}" {
		t.Errorf("a form without fields gave %s, %v", got.Content, err)
	}
	if _, err := booking.Check(Reply{Action: "yes"}); !fault.Is(err, fault.InvalidRequest) {
		t.Errorf("an unknown action gave %v", err)
	}
}
