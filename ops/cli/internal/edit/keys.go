package edit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"queqiao-mcp/mcpclient/config"
	"queqiao-mcp/mcpclient/config/jsonc"
	"queqiao-mcp/mcpclient/fault"
)

// maxPathKeys is far more than any key of ours needs, and bounds the work of splitting a path.
const maxPathKeys = 32

// Set gives the key at a dotted path, such as servers.files.confirm, a value: JSON if it parses, and else text. It
// refuses a value that is wrong or would be ignored, and a change that would break an entry.
func Set(ctx context.Context, path, keyPath, text string) error {
	if !utf8.ValidString(keyPath + " " + text) {
		return fault.New(fault.InvalidRequest, "the path or the value is not UTF-8 text. Type it again in a UTF-8 terminal.")
	}
	var value any = text
	if json.Valid([]byte(text)) {
		value = json.RawMessage(text)
	}
	return changeKey(ctx, path, keyPath, func(d *Document, keys []string) error { return d.set(keys, value) })
}

// Unset removes the key at a dotted path, unless that would break an entry. It reports whether the key was there.
func Unset(ctx context.Context, path, keyPath string) (wasSet bool, err error) {
	err = changeKey(ctx, path, keyPath, func(d *Document, keys []string) error {
		wasSet = len(d.nodesAt(keys)) > 0
		return d.unset(keys)
	})
	return wasSet, err
}

// SetPinned sets or removes a server's key "pinned". The rest of the entry is not checked, so it may have a mistake.
func (d *Document) SetPinned(name string, pinned bool) error {
	switch {
	case !d.Has(name):
		return d.notFound(name)
	case pinned:
		return d.set([]string{"servers", name, "pinned"}, true)
	}
	return d.unset([]string{"servers", name, "pinned"})
}

// changeKey makes a change at a dotted path, and checks its outcome.
func changeKey(ctx context.Context, path, keyPath string, change func(*Document, []string) error) error {
	if strings.Count(keyPath, ".") >= maxPathKeys {
		return fault.New(fault.InvalidRequest, "a path has at most %d keys.", maxPathKeys)
	}
	return update(ctx, path, func(d *Document) error {
		keys, before := d.split(keyPath), *d
		switch {
		case d.mistake != nil && d.mistakeAt(keys[:1]) == nil: // in a broken file, only a wrong key may change
			return d.mistake
		case slices.Contains(keys, ""):
			return fault.New(fault.InvalidRequest, "a path is keys with dots between them, such as client.answerWithinMs or servers.files.confirm.")
		case len(keys) > 2 && isServerBlock(keys[0]) && !d.Has(keys[1]):
			return d.notFound(keys[1])
		}
		if err := d.spellOutClient(keys); err != nil {
			return err
		}
		// The check will cover the first key of the path that the file lacks, since that may be misspelt.
		existing := len(keys) - 1
		for existing > 0 && len(d.nodesAt(keys[:existing])) == 0 {
			existing--
		}
		if err := change(d, keys); err != nil {
			return err
		}
		if mistake := d.mistakeAt(keys[:existing+1]); mistake != nil {
			return mistake
		}
		return d.checkEntries(before)
	})
}

// mistakeAt returns the first thing that is wrong, or would be ignored, in the members that keys lead to.
func (d *Document) mistakeAt(keys []string) *fault.Error {
	for _, member := range d.nodesAt(keys) {
		if mistake := config.CheckKey(d.text, member); mistake != nil {
			return mistake
		}
	}
	return nil
}

// checkEntries fails if a change has broken an entry. One that was wrong before may stay so, so that two mistakes can be
// mended one at a time.
func (d *Document) checkEntries(before Document) error {
	if before.mistake != nil { // its entries were not read
		return nil
	}
	for _, server := range d.config.Servers {
		if old := before.config.Server(server.Name); server.Err != nil && (old == nil || old.Err == nil) {
			return server.Err
		}
	}
	return nil
}

// split cuts a path at its dots, except within a key that the file has, such as a server named docs.example.com.
func (d *Document) split(keyPath string) (keys []string) {
	for words := strings.Split(keyPath, "."); len(words) > 0; {
		n := len(words)
		for n > 1 && len(d.nodesAt(append(keys, strings.Join(words[:n], ".")))) == 0 {
			n--
		}
		keys, words = append(keys, config.Spelling(keys, strings.Join(words[:n], "."))), words[n:]
	}
	return keys
}

// spellOutClient replaces "client": "NAME" by the two limits that it stands for, so that one can change and the other stay.
func (d *Document) spellOutClient(keys []string) error {
	client, named := d.config.Client, d.nodesAt([]string{"client"})
	if len(keys) < 2 || keys[0] != "client" || len(named) == 0 || named[0].Kind != jsonc.String {
		return nil
	}
	return d.set(keys[:1], map[string]any{"answerWithinMs": client.AnswerWithin.Milliseconds(), "maxAnswerBytes": client.MaxAnswerBytes})
}

// nodesAt returns every node that keys lead to, in the order of the text: a key may be written twice. A server is
// found in either block.
func (d *Document) nodesAt(keys []string) (nodes []*jsonc.Node) {
	switch {
	case d.root == nil:
		return nil
	case len(keys) == 0:
		return []*jsonc.Node{d.root}
	case len(keys) == 2 && isServerBlock(keys[0]):
		return d.entries(keys[1])
	}
	for _, parent := range d.nodesAt(keys[:len(keys)-1]) {
		for _, member := range parent.Members() {
			if member.Key == keys[len(keys)-1] {
				nodes = append(nodes, member)
			}
		}
	}
	return nodes
}

// set gives a key a value, and makes the objects on the way to it.
func (d *Document) set(keys []string, value any) error {
	encoded, err := encode(value)
	if err != nil {
		return err
	}
	if d.root == nil {
		if err := d.apply(d.createRoot()); err != nil {
			return err
		}
	}
	var splices []splice
	for _, member := range d.nodesAt(keys) {
		splices = append(splices, d.replaceIndented(member, encoded))
	}
	if splices != nil {
		return d.apply(splices...)
	}
	above, key := keys[:len(keys)-1], keys[len(keys)-1]
	parents := d.nodesAt(above)
	if len(parents) == 0 || parents[0].Kind == jsonc.Null {
		return d.set(above, map[string]any{key: value})
	}
	for _, parent := range parents {
		if parent.Kind != jsonc.Object {
			return fault.New(fault.ConfigInvalid, "%s is %s, which has no keys. Set it as a whole.", parent.Path(), parent.Kind)
		}
		splices = append(splices, d.insert(parent, key, encoded)...)
	}
	return d.apply(splices...)
}

// unset removes a key, wherever it is written.
func (d *Document) unset(keys []string) error {
	return d.cutAll(func() []*jsonc.Node { return d.nodesAt(keys) })
}
