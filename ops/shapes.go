package ops

import (
	"fmt"
	"slices"
	"strings"

	"queqiao-mcp/mcpclient"
	"queqiao-mcp/mcpclient/jsonenc"
	"queqiao-mcp/ops/internal/pins"
	"queqiao-mcp/ops/internal/search"
	"queqiao-mcp/ops/internal/shapes"
	"queqiao-mcp/ops/internal/signature"
)

// This file tells a model what tools returned to its scripts, so that it need not guess. A pinned server is left out of
// signatures, since a key is text of the server's that no approval covers.

// maxLoggedShapes is how many tools' results the log of one script describes.
const maxLoggedShapes = 10

// learnShapes keeps the shapes of an ended script's results, for the caller's later searches.
func (r *activeRequest) learnShapes(sampler *shapes.Sampler) {
	var learnt []shapes.Seen
	scope := r.scope()
	for _, seen := range sampler.Seen() {
		if len(seen.Shapes) == 0 || scope.holdsSecret(seen.Shapes) {
			continue
		}
		if definition := scope.definitionWithoutShape(seen.Tool); definition != nil {
			seen.Definition = pins.Fingerprint(definition)
			learnt = append(learnt, seen)
		}
	}
	if len(learnt) > 0 {
		r.service.shapes.Learn(r.caller.identity(), learnt)
	}
}

// holdsSecret reports whether a key of these shapes is, or has in it, a secret of any server.
func (s scope) holdsSecret(seen []*shapes.Shape) bool {
	keys, _ := jsonenc.Marshal(seen) // it is only text
	return slices.ContainsFunc(s.view.Servers, func(server *mcpclient.Server) bool { return server.Redact(string(keys)) != string(keys) })
}

// definitionWithoutShape returns a tool's definition if its signature can gain a shape that was seen, and else nil.
func (s scope) definitionWithoutShape(tool shapes.Tool) []byte {
	server, err := s.find(tool.Server)
	if err != nil || server.Config().Pinned {
		return nil
	}
	catalog := server.Cached()
	if catalog == nil || signature.HasOutput(catalog.Tool(tool.Name)) {
		return nil
	}
	return catalog.Tool(tool.Name)
}

// signature returns a tool's signature, with the shape that the principal has seen under this very definition.
func (s scope) signature(tool search.Tool, known shapes.Known) string {
	line := signature.Of(tool.Definition)
	seen := known.Find(shapes.Tool{Server: tool.Server, Name: tool.Name})
	if len(seen.Shapes) == 0 || seen.Definition != pins.Fingerprint(tool.Definition) {
		return line
	}
	if entry := s.view.Config.Server(tool.Server); entry == nil || entry.Pinned {
		return line
	}
	return fmt.Sprintf("%s -> %s (seen, not promised)", line, shapes.Common(seen.Shapes))
}

// explainEmptyValue returns lines for the log of a script that returned nothing, most likely because its author guessed
// a result's shape wrongly. It returns "" if no tool gave a result, or if the caller is no model.
func (r *activeRequest) explainEmptyValue(sampler *shapes.Sampler) string {
	all := sampler.Seen()
	if len(all) == 0 || !r.caller.isModel() {
		return ""
	}
	lines := []string{"The script's value is empty. Its calls did run, and gave:"}
	for _, seen := range all[:min(len(all), maxLoggedShapes)] {
		shape := "no data, only text"
		if len(seen.Shapes) > 0 {
			shape = "data: " + shapes.Common(seen.Shapes).String()
		}
		lines = append(lines, fmt.Sprintf("%.64s %.64s -> %s", seen.Server, seen.Name, shape))
	}
	return strings.Join(lines, "\n")
}
