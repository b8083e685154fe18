package config

import (
	"math"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// Client holds the limits of the AI client.
type Client struct {
	AnswerWithin   time.Duration
	MaxAnswerBytes int
}

// defaultClient leaves a margin below the limits that ChatGPT is reported to have.
var defaultClient = Client{AnswerWithin: 45 * time.Second, MaxAnswerBytes: 28_000}

// A setting reads one key into the Config.
type setting func(*reader, *jsonc.Node)

// settings are the keys at the top of the file, besides its version and its servers.
var settings = map[string]setting{
	"client":       (*reader).client,
	"saveScripts":  func(r *reader, n *jsonc.Node) { r.config.SaveScripts = r.boolean(n) },
	"activity":     func(r *reader, n *jsonc.Node) { r.config.ActivityDetails = r.choice(n, "details") == "details" },
	"outputFolder": (*reader).outputFolder,
	"history":      func(r *reader, n *jsonc.Node) { r.config.History = r.boolean(n) },
}

var clientKeys = map[string]setting{
	"answerWithinMs": func(r *reader, n *jsonc.Node) {
		r.config.Client.AnswerWithin = r.milliseconds(n, time.Second, 119*time.Second)
	},
	"maxAnswerBytes": func(r *reader, n *jsonc.Node) {
		r.config.Client.MaxAnswerBytes = min(r.integer(n, 5000, math.MaxInt32), largestAnswer)
	},
}

// setting reads a setting, which may be given only once. Null means absent.
func (r *reader) setting(n *jsonc.Node, read setting) {
	if first := n.Parent.Get(n.Key); first != n {
		r.failKey(n, "this key is already set at %v. Remove one of the two.", first.Start)
	} else if n.Kind != jsonc.Null {
		read(r, n)
	}
}

func (r *reader) client(n *jsonc.Node) {
	const example = `{"answerWithinMs": 45000, "maxAnswerBytes": 28000}`
	if Fold(n.Text) != "chatgpt" && n.Kind != jsonc.Object {
		r.fail(n, `this is not a client that is known. Write "chatgpt", or limits like %s.`, example)
	}
	for _, member := range n.Members() {
		if read := clientKeys[member.Key]; read != nil {
			r.setting(member, read)
		} else if !isComment(member.Key) {
			r.failKey(member, "there is no such key. Write the limits like %s.", example)
		}
	}
}
