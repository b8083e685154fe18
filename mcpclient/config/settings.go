package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"queqiao-mcp/mcpclient/config/jsonc"
)

// Client holds the limits of the AI client. A limit is zero when it is not set.
type Client struct {
	Set            bool // the file has the key
	AnswerWithin   time.Duration
	MaxAnswerBytes int
}

// DefaultClient leaves a margin below the limits that ChatGPT is reported to have.
var DefaultClient = Client{Set: true, AnswerWithin: 45 * time.Second, MaxAnswerBytes: 28_000}

// A setting reads one key into a Config.
type setting func(*reader, *jsonc.Node, *Config)

// settings are the keys at the top of the file, besides its version and its servers.
var settings = map[string]setting{
	"client":       (*reader).client,
	"saveScripts":  func(r *reader, n *jsonc.Node, c *Config) { c.SaveScripts = r.boolean(n) },
	"activity":     func(r *reader, n *jsonc.Node, c *Config) { c.ActivityDetails = r.choice(n, "details") == "details" },
	"outputFolder": (*reader).outputFolder,
	"history":      func(r *reader, n *jsonc.Node, c *Config) { c.History = r.boolean(n) },
}

var clientKeys = map[string]setting{
	"answerWithinMs": func(r *reader, n *jsonc.Node, c *Config) {
		c.Client.AnswerWithin = r.milliseconds(n, time.Second, 119*time.Second)
	},
	"maxAnswerBytes": func(r *reader, n *jsonc.Node, c *Config) {
		c.Client.MaxAnswerBytes = min(r.integer(n, 5000, math.MaxInt32), largestAnswer)
	},
}

// setting reads a setting, and keeps it only if it has no mistake. A mistake is a warning, because files of this version
// were in use before these keys had a meaning.
func (r *reader) setting(n *jsonc.Node, read setting) {
	if first := n.Parent.Get(n.Key); first != n {
		r.warn(n, fmt.Sprintf("this key is ignored, because it is already set at %v. Remove one of the two.", first.Start))
		return
	}
	if n.Kind == jsonc.Null {
		return
	}
	trial, changed := &reader{config: r.config, onlyWarns: true}, *r.config
	read(trial, n, &changed)
	if trial.err == nil {
		changed.Warnings = r.config.Warnings
		*r.config = changed
	}
}

func (r *reader) client(n *jsonc.Node, c *Config) {
	switch {
	case Fold(n.Text) == "chatgpt":
		c.Client = DefaultClient
	case n.Kind != jsonc.Object:
		r.fail(n, `this is not a client that is known. Write "chatgpt", or limits like {"answerWithinMs": 45000, "maxAnswerBytes": 28000}.`)
	default:
		for _, member := range n.Members() {
			if read := clientKeys[member.Key]; read != nil {
				r.setting(member, read)
			} else if !isComment(member.Key) {
				r.warnOfUnused(member, slices.Collect(maps.Keys(clientKeys)))
			}
		}
		c.Client = r.config.Client
		c.Client.Set = len(n.Members()) == 0 || c.Client != Client{}
	}
}
