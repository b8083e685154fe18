package session

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/mcpclient/lazy"
)

// dataURLStart matches the start of a JSON string.
var dataURLStart = lazy.Regexp(`^"data:([^";,]*)[^",]*;base64,`)

// withoutDataURLs mends the media blocks and blobs of a result whose bytes are given as a data: URL, and not as bare
// Base64. The URL's type serves where the block names none. Any other result is returned as it is.
func withoutDataURLs(result []byte) []byte {
	if !bytes.Contains(result, []byte(";base64,")) {
		return result
	}
	var mended []byte
	done := 0
	mend := func(block gjson.Result, member string) {
		value := block.Get(member)
		match := dataURLStart().FindStringSubmatch(value.Raw[:min(len(value.Raw), 200)])
		if match == nil || value.Index < done {
			return
		}
		mended = append(append(append(mended, result[done:value.Index]...), '"'), value.Raw[len(match[0]):]...)
		if !block.Get("mimeType").Exists() && match[1] != "" {
			mended = append(mended, `,"mimeType":`+jsonenc.Quote(strings.ReplaceAll(match[1], `\/`, "/"))...)
		}
		done = value.Index + len(value.Raw)
	}
	for key, list := range jsonenc.Members(gjson.ParseBytes(result)) {
		for block := range jsonenc.Elements(list) {
			if key.Str == "messages" { // of a prompt
				block = block.Get("content")
			}
			switch kind := block.Get("type").Str; {
			case key.Str == "contents":
				mend(block, "blob")
			case key.Str != "content" && key.Str != "messages":
			case kind == "image" || kind == "audio":
				mend(block, "data")
			case kind == "resource":
				mend(block.Get("resource"), "blob")
			}
		}
	}
	if mended == nil {
		return result
	}
	return append(mended, result[done:]...)
}
