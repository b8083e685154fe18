package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// This file sends the commonest request, a plain tool call on stdio, directly to the link. The SDK adds nothing to
// such a call, but would encode it twice, decode its stub and pass both through more goroutines.

// directIDBase keeps the ids of direct calls apart from the SDK's, which count from 1. It leaves room for servers that
// hold an id in 32 bits.
const directIDBase = 1_000_000_000

// directLink returns the link if the tool call that ctx belongs to needs nothing of the SDK, and otherwise nil. The SDK
// supplies HTTP's headers, the _meta of revision 2026-07-28 and extra params.
func (s *Session) directLink(ctx context.Context) *stdioLink {
	if link, ok := s.link.(*stdioLink); ok && !s.info.modern() && ctx.Value(extraParamsKey{}) == nil {
		return link
	}
	return nil
}

// callTool does for an exchange what the SDK would: it sends the request, waits for the response or the end of ctx,
// and tells the server of a cancellation.
func (l *stdioLink) callTool(ctx context.Context, progressToken int64, name string, arguments json.RawMessage) error {
	e, id := exchangeOf(ctx), directIDBase+l.directCalls.Add(1)
	line, err := encodeToolCall(id, progressToken, name, arguments)
	if err != nil {
		return err
	}
	e.isDirect = true
	l.session.exchanges.bind(e, id, methodCallTool)
	if err := l.send(ctx, outgoing{line: line, exchange: e, isRequest: true}); err != nil {
		return err
	}
	select {
	case <-ctx.Done(): // the response ends it too
	case <-l.session.Done():
	}
	if e.outcome.Load() == nil && l.session.Err() == nil {
		notice := &jsonrpc.Request{Method: methodCancelled, Params: fmt.Appendf(nil, `{"reason":%q,"requestId":%d}`, ctx.Err(), id)}
		go func() { _ = l.Write(context.WithoutCancel(ctx), notice) }() // the server may have stopped reading
	}
	return nil
}

// encodeToolCall returns the request as one line. It fails if arguments is not JSON, which could otherwise add members
// or messages of its own.
func encodeToolCall(id, progressToken int64, name string, arguments json.RawMessage) ([]byte, error) {
	const envelopeBytes = 160
	if arguments == nil {
		arguments = json.RawMessage("null")
	}
	start := make([]byte, 0, envelopeBytes+len(name)+len(arguments))
	start = strconv.AppendInt(append(start, `{"jsonrpc":"2.0","id":`...), id, 10)
	start = strconv.AppendInt(append(start, `,"method":"tools/call","params":{"_meta":{"progressToken":`...), progressToken, 10)
	start = gjson.AppendJSONString(append(start, `},"name":`...), name)
	line := bytes.NewBuffer(append(start, `,"arguments":`...))
	if err := json.Compact(line, arguments); err != nil {
		return nil, err
	}
	line.WriteString("}}\n")
	return line.Bytes(), nil
}
