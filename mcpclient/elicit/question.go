// Package elicit holds a server's question to the user, which MCP calls elicitation: reading it, keeping secrets out of
// it, and checking the reply against its form.
package elicit

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
)

// The modes of a Question, and the actions of a Reply.
const (
	Form = "form"
	URL  = "url"

	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel"
)

const (
	// maxQuestionBytes bounds a question's message, form and URL together. A model has to read them whole.
	maxQuestionBytes = 16 << 10
	// maxShownBytes bounds a question as indented JSON, which is how an older host passes it to the model.
	maxShownBytes = 48_000
)

// ErrCompleted ends the wait for a reply when the server reports that the user has finished at the question's URL.
// That counts as accepting it.
var ErrCompleted = errors.New("the server reported that the step at the question's URL is complete")

// A Question is a server's request for input from the user.
type Question struct {
	Mode    string          `json:"mode"`
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"schema,omitempty"` // of a form
	URL     string          `json:"url,omitempty"`
}

// A Reply is the user's answer to a Question.
type Reply struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"` // of an accepted form
}

// A ServerQuestion is a Question together with the details that are needed to reply, and that no user sees.
type ServerQuestion struct {
	Question
	ID string // by which the server reports a URL as complete
	// originals maps each redacted string of the form to what the server wrote, so that it can still be chosen.
	originals map[string]string
}

// Parse reads and redacts the params of elicitation/create.
func Parse(params gjson.Result, redact func(string) string) (*ServerQuestion, error) {
	r := &ServerQuestion{ID: params.Get("elicitationId").String(), originals: map[string]string{}}
	mode, message, address := params.Get("mode").String(), params.Get("message").String(), params.Get("url").String()
	schema := jsonenc.Compact(params.Get("requestedSchema").Raw)
	if size := len(message) + len(address) + len(schema); size > maxQuestionBytes {
		return nil, fmt.Errorf("the server asked a question of %d bytes, and the limit is %d", size, maxQuestionBytes)
	}
	if size := len(jsonenc.Quote(message+address)) + jsonenc.IndentedSize(string(schema), 2); size > maxShownBytes {
		return nil, fmt.Errorf("the server asked a question that takes %d bytes as indented JSON, and the limit is %d", size, maxShownBytes)
	}
	r.Message = redact(message)
	switch mode {
	case URL:
		if parsed, err := url.Parse(address); err != nil || parsed.Scheme == "" || parsed.Host == "" {
			return nil, fmt.Errorf("the server asked the user to open %.300q, which is no URL with a host", redact(address))
		}
		r.Mode, r.URL = URL, redact(address)
	case Form, "":
		if !gjson.ParseBytes(schema).IsObject() {
			schema = []byte(`{"type":"object","properties":{}}`)
		}
		r.Mode, r.Schema = Form, replaceStrings(schema, func(text string) string {
			redacted := redact(text)
			if original, taken := r.originals[redacted]; taken && original != text { // two choices must not merge
				redacted = fmt.Sprintf("%s (%d)", redacted, len(r.originals)+1)
			}
			if redacted != text {
				r.originals[redacted] = text
			}
			return redacted
		})
	default:
		return nil, fmt.Errorf("the server asked a question in the unknown mode %.100q", redact(mode))
	}
	return r, nil
}

// Unredact gives the server its own strings back in a reply.
func (r *ServerQuestion) Unredact(reply Reply) Reply {
	if len(r.originals) > 0 && len(reply.Content) > 0 {
		reply.Content = replaceStrings(reply.Content, func(text string) string {
			if original, ok := r.originals[text]; ok {
				return original
			}
			return text
		})
	}
	return reply
}

var jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"`)

// replaceStrings maps the keys and strings of a JSON document, and keeps its order and its numbers as they are. Equal
// strings get the same replacement.
func replaceStrings(document []byte, replace func(string) string) []byte {
	quoted := map[string][]byte{}
	return jsonString().ReplaceAllFunc(document, func(literal []byte) []byte {
		text := gjson.ParseBytes(literal).Str
		if quoted[text] == nil {
			quoted[text] = []byte(jsonenc.Quote(replace(text)))
		}
		return quoted[text]
	})
}
