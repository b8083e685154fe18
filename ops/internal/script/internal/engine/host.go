package engine

import (
	"crypto"
	"crypto/rand"
	_ "crypto/sha1" // the algorithms of digest
	_ "crypto/sha256"
	_ "crypto/sha512"
	"embed"
	"strings"
	"time"

	"github.com/nlnwa/whatwg-url/url"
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
type loopModule struct{ start, step, receive quickjs.Value }

func (e *engine) loadLoop() (loop loopModule, err error) {
	var names []string
	sorting := &collators{native: e.native}
	for name, function := range e.hostFunctions(sorting) {
		names = append(names, name)
		if err := e.vm.RegisterHostFunc(name, function); err != nil {
			return loop, err
		}
	}
	for name, function := range e.rawFunctions(sorting) {
		names = append(names, name)
		e.defineRaw(name, function)
	}
	exports, err := e.vm.CallValue(loader, names)
	if err != nil {
		return loop, err
	}
	for name, export := range map[string]*quickjs.Value{"start": &loop.start, "step": &loop.step, "receive": &loop.receive} {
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
		"note": func(a []any) (any, error) {
			e.note(text(a, 0))
			return nil, nil
		},
		"sawNegativeBigInt": func([]any) (any, error) {
			e.sawNegativeBigInt()
			return nil, nil
		},
		"parseURL":     func(a []any) (any, error) { return parseURL(text(a, 0), text(a, 1), text(a, 2), text(a, 3)) },
		"newCollator":  func(a []any) (any, error) { return sorting.add(text(a, 0), a[1] == true), nil },
		"encodingName": func(a []any) (any, error) { return encodingName(text(a, 0)), nil },
	}
}

// rawFunctions handle bulk data or the engine's own values, or are called in a tight loop.
func (e *engine) rawFunctions(sorting *collators) map[string]rawFunc {
	return map[string]rawFunc{
		"evaluate":           func(value, []value) value { return e.eval(e.source, wire.FileName, quickjs.EvalGlobal) },
		"trackRejections":    e.trackRejections,
		"send":               e.sendForScript,
		"markIntegers":       e.markIntegers,
		"zoneOffset":         e.zoneOffset,
		"sortItems":          e.sortItems,
		"encodeText":         e.encodeText,
		"decodeText":         e.decodeText,
		"wholeCharacters":    e.wholeCharacters,
		"fillRandom":         e.fillRandom,
		"digest":             e.digest,
		"split":              e.split,
		"compareText":        sorting.compareText,
		"localeCompare":      sorting.localeCompare,
		"chooseCollatorWith": sorting.chooseWith,
		"parseTable":         e.parseTable,
		"writeCSV":           e.writeCSV,
		"writeWorkbook":      e.writeWorkbook,
	}
}

// sendForScript writes a message from the engine's memory, so that a large one needs no room for copies there.
func (e *engine) sendForScript(_ value, a []value) value {
	kind, id, content := wire.Kind(e.textOf(a[0])[0]), uint32(intOf(a[1])), e.contentOf(a[3])
	payload := e.borrowText(a[2])
	defer e.releaseText(payload)
	switch {
	case kind == wire.Request && int(id) > e.limits.Requests: // they are numbered from 1
		e.fail(wire.Failure{Cause: wire.RequestLimit, Stack: e.backtrace()})
	case len(payload) > e.limits.MessageBytes || len(content) > e.limits.MessageBytes:
		e.fail(wire.Failure{Cause: wire.MessageLimit})
	case len(content) > 0:
		e.send(kind, id, payload, []byte(wire.BeforeText), content)
	default:
		e.send(kind, id, payload)
	}
	return jsUndefined
}

func (n native) fillRandom(_ value, a []value) value {
	_, _ = rand.Read(n.bytesOf(a[0])) // it never fails
	return jsUndefined
}

func (n native) digest(_ value, a []value) value {
	name := n.textOf(a[0])
	for _, algorithm := range []crypto.Hash{crypto.SHA1, crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		if algorithm.String() == name {
			hash := algorithm.New()
			hash.Write(n.bytesOf(a[1]))
			return n.fromGo(asBuffer, hash.Sum(nil))
		}
	}
	return jsNull
}

// text returns an argument that is a string, or else the empty string.
func text(arguments []any, index int) (found string) {
	if index < len(arguments) {
		found, _ = arguments[index].(string)
	}
	return found
}

// parseURL returns the parts of a URL as JSON, after it has set the part with the given name, if any.
func parseURL(address, base, part, setTo string) (any, error) {
	u, err := url.ParseRef(base, address)
	if err != nil {
		return nil, nil
	}
	setters := map[string]func(string){
		"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword, "host": u.SetHost, "hostname": u.SetHostname,
		"port": u.SetPort, "pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
	}
	if set := setters[part]; set != nil {
		set(setTo)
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
