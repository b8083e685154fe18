package script

import (
	"slices"

	"queqiao-mcp/mcpclient/fault"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/results"
	"queqiao-mcp/ops/internal/script/internal/wire"
)

// A reply is what the child gets for a request. Its JSON is in parts, so that a large result is not copied. A result's
// text goes beside the JSON, so that the engine holds it once and need not parse it.
type reply struct {
	json []string
	text string
}

func plainReply(json string) reply { return reply{json: []string{json}} }

func (r reply) parts() []string { return slices.Concat(r.json, []string{wire.BeforeText, r.text}) }

func (r reply) size() int { return totalLength(r.json) + len(r.text) }

func totalLength(parts []string) (length int) {
	for _, part := range parts {
		length += len(part)
	}
	return length
}

// resultReply words a result for js/result.cjs. Where the child can take the data from what it has already, it is told
// where, and the data is not sent again.
func resultReply(value results.Value) reply {
	outline := value.Outline()
	leftOut, _ := jsonenc.Marshal(outline) // only numbers and text
	json := []string{`{"result":`, outline.JSON, `,"leftOut":`, string(leftOut)}
	switch {
	case value.Data == "":
	case value.DataWithNaN != "":
		json = append(json, `,"nan":`, results.NaNMark, `,"data":`, value.DataWithNaN)
	case value.DataIsText():
		json = append(json, `,"dataIn":"text"`)
	case value.DataIsStructured():
		json = append(json, `,"dataIn":"structuredContent"`)
	default:
		json = append(json, `,"data":`, value.Data)
	}
	return reply{append(json, "}"), value.Text}
}

// rejection words a failed request. Only a tool's own error keeps its answer.
func rejection(failure *fault.Error, answer reply) reply {
	head := `{"code":` + jsonenc.Quote(string(failure.Code)) + `,"message":` + jsonenc.Quote(failure.Message)
	if failure.Code != codeToolError {
		return plainReply(head + "}")
	}
	return reply{slices.Concat([]string{head, `,"answer":`}, answer.json, []string{"}"}), answer.text}
}
