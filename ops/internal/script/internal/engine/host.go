package engine

import (
	"embed"
	"maps"
	"strings"
	"time"

	"github.com/nlnwa/whatwg-url/url"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

//go:embed js/*.cjs
var modules embed.FS

// loader takes the host functions off the global object, and loads js/loop.cjs. The files in js/ are CommonJS
// modules that are compiled on first use, and to them the host functions are the module "./host.cjs".
const loader = `(function (names) {
  const host = {}, loaded = { "./host.cjs": host }, compile = Function;
  for (const name of names) {
    host[name] = globalThis[name];
    delete globalThis[name];
  }
  function require(path) {
    if (!loaded[path]) {
      const module = {};
      compile("require", "module", host.source(path))(require, module);
      loaded[path] = module.exports;
    }
    return loaded[path];
  }
  return require("./loop.cjs");
})`

// loopModule holds what js/loop.cjs exports.
type loopModule struct{ start, step, receive, onRejection quickjs.Value }

func (e *engine) loadLoop() (loop loopModule, err error) {
	var names []string
	sorting := &collators{native: e.native}
	for name, function := range e.hostFunctions(sorting) {
		names = append(names, name)
		if err := e.vm.RegisterHostFunc(name, function); err != nil {
			return loop, err
		}
	}
	raw := e.rawFunctions(sorting)
	maps.Copy(raw, e.tableFunctions())
	for name, function := range raw {
		names = append(names, name)
		e.native.defineRaw(name, function)
	}
	exports, err := e.vm.CallValue(loader, names)
	if err != nil {
		return loop, err
	}
	for name, export := range map[string]*quickjs.Value{"start": &loop.start, "step": &loop.step, "receive": &loop.receive, "onRejection": &loop.onRejection} {
		atom, err := e.vm.NewAtom(name)
		if err != nil {
			return loop, err
		}
		if *export, err = exports.GetPropertyValue(atom); err != nil {
			return loop, err
		}
	}
	return loop, nil
}

// hostFunctions and rawFunctions are all that JavaScript can ask of Go. js/host.d.cts documents them.
func (e *engine) hostFunctions(sorting *collators) map[string]quickjs.HostFunc {
	began := time.Now()
	return map[string]quickjs.HostFunc{
		"source": func(a []any) (any, error) {
			source, err := modules.ReadFile("js/" + strings.TrimPrefix(text(a, 0), "./"))
			return string(source), err
		},
		"fail": func(a []any) (any, error) {
			e.fail(wire.Failure{Cause: wire.Cause(text(a, 0)), Error: text(a, 1), Stack: text(a, 2)})
			return nil, nil
		},
		"now":         func([]any) (any, error) { return time.Since(began).Seconds() * 1000, nil },
		"installIntl": func([]any) (any, error) { return nil, e.installIntl() },
		"sawNegativeBigInt": func([]any) (any, error) {
			e.sawNegativeBigInt()
			return nil, nil
		},
		"parseURL":     func(a []any) (any, error) { return parseURL(text(a, 0), text(a, 1), text(a, 2), text(a, 3)) },
		"newCollator":  func(a []any) (any, error) { return sorting.add(text(a, 0), a[1] == true), nil },
		"encodingName": func(a []any) (any, error) { return encodingName(text(a, 0)), nil },
	}
}

// rawFunctions are the host functions that handle bulk data, or that are called in a tight loop.
func (e *engine) rawFunctions(sorting *collators) map[string]rawFunc {
	n := e.native
	return map[string]rawFunc{
		"send":               e.sendForScript,
		"markIntegers":       e.markIntegers,
		"zoneOffset":         e.zoneOffset,
		"sortItems":          n.sortItems,
		"encodeText":         n.encodeText,
		"decodeText":         n.decodeText,
		"wholeCharacters":    n.wholeCharacters,
		"fillRandom":         n.fillRandom,
		"split":              n.split,
		"compareText":        sorting.compareText,
		"localeCompare":      sorting.localeCompare,
		"chooseCollatorWith": sorting.chooseWith,
		"digest":             n.digest,
	}
}

// sendForScript writes a message from the engine's memory, so that a large one needs no room for copies there.
func (e *engine) sendForScript(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	n := e.native
	kind, payload := n.goText(a[0]), n.borrowText(a[2])
	defer n.releaseText(payload)
	content, ok := n.contentOf(a[3])
	switch {
	case kind == "" || payload == nil || !ok:
		return jsThrown
	case len(payload) > e.limits.MessageBytes || len(content) > e.limits.MessageBytes:
		e.fail(wire.Failure{Cause: wire.MessageLimit})
	case len(content) > 0:
		e.sendParts(wire.Kind(kind[0]), uint32(intOf(a[1])), payload, []byte(wire.BeforeText), content)
	default:
		e.sendParts(wire.Kind(kind[0]), uint32(intOf(a[1])), payload)
	}
	return jsUndefined
}

// text returns an argument that is a string, or else the empty string.
func text(arguments []any, index int) (value string) {
	if index < len(arguments) {
		value, _ = arguments[index].(string)
	}
	return value
}

// parseURL returns the parts of a URL as JSON, after it has set the part with the given name, if any.
func parseURL(address, base, part, value string) (any, error) {
	u, err := url.ParseRef(base, address)
	if err != nil {
		return nil, nil
	}
	setters := map[string]func(string){
		"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword, "host": u.SetHost, "hostname": u.SetHostname,
		"port": u.SetPort, "pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
	}
	if set := setters[part]; set != nil {
		set(value)
	}
	origin := "null"
	if u.IsSpecialScheme() && u.Scheme() != "file" {
		origin = u.Protocol() + "//" + u.Host()
	}
	parts, err := jsonenc.Marshal(map[string]string{
		"href": u.Href(false), "origin": origin, "protocol": u.Protocol(), "username": u.Username(), "password": u.Password(), "host": u.Host(),
		"hostname": u.Hostname(), "port": u.Port(), "pathname": u.Pathname(), "search": u.Search(), "hash": u.Hash(),
	})
	return string(parts), err
}
