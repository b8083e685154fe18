// Package wire is the protocol between a script's process (the child) and the executable that started it (the parent).
// Both are the same program, so the protocol has no version.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"time"
)

// A Kind says what a message is. The engine's JavaScript uses the same letters.
type Kind byte

// The parent's messages.
const (
	Start   Kind = 'S' // a Script; the first message
	Resolve Kind = 'R' // the JSON that answers the request with this id
	Reject  Kind = 'E' // the code and message of that request's failure, beside the members of a tool's own result
	Tick    Kind = 'T' // the time that the last Alarm asked for has come
)

// The child's messages.
const (
	Request  Kind = 'q' // a JSON object whose "method" is call, search, describe, read or writeFile
	Idle     Kind = 'i' // follows each of the parent's messages, once nothing is left to run; the id is 1 if the script has returned a value
	Alarm    Kind = 'a' // asks for a Tick after as many milliseconds as the id says, in place of any earlier alarm
	Log      Kind = 'l' // one entry of the log, as text
	Show     Kind = 's' // one content block for the answer
	Returned Kind = 'r' // the returned value as a CallToolResult; the last message
	Failed   Kind = 'f' // a Failure; the last message
)

// BeforeText ends a message's JSON. The text of a result, or the content of a file, follows as it is.
const BeforeText = "\x00"

// A Message is one frame on a pipe.
type Message struct {
	Kind    Kind
	ID      uint32
	Payload []byte
}

// A Script is all that the child is told.
type Script struct {
	Code   string
	Input  json.RawMessage
	Needs  []Need
	Limits Limits
	// OnlyParse has the child end, as if the script had returned, once it knows that the code parses.
	OnlyParse bool
}

// A Need is a key of the input that a script's code uses without a default or a test. If the script reads it and it is
// missing, the script fails with its name before it sends or returns "undefined" or NaN.
type Need struct {
	Key string `json:"key"`
	// AtOnce makes the reading itself fail.
	AtOnce bool `json:"atOnce"`
	// AsArgument also refuses a call that has an undefined argument, which would otherwise be left out.
	AsArgument bool `json:"asArgument"`
}

// Limits bound a run. The child keeps to them where it can, because it can then name the line. The parent enforces them.
type Limits struct {
	MemoryBytes  int           // the engine's heap
	Computing    time.Duration // the child's processor time
	Requests     int           // calls, searches, descriptions, reads and files together
	PerServer    int           // requests to one server at a time
	MessageBytes int           // one message from the child, such as a call's arguments or the returned value
	LogBytes     int
	LogEntries   int
	ShownBlocks  int
}

// A Failure says why a script did not return.
type Failure struct {
	Cause Cause  `json:"cause"`
	Error string `json:"error,omitempty"` // the thrown value, as text
	Stack string `json:"stack,omitempty"` // the engine's backtrace
}

// A Cause is a kind of Failure.
type Cause string

// The causes. The engine's JavaScript uses the same words.
const (
	Syntax       Cause = "syntax"    // the code does not parse
	Threw        Cause = "threw"     // the script, or one of its timers, threw
	Unawaited    Cause = "unawaited" // a promise failed, and nothing handled that
	Stalled      Cause = "stalled"   // the script waits for a promise that nothing can settle
	MemoryLimit  Cause = "memory"
	ComputeLimit Cause = "computing"
	RequestLimit Cause = "requests"
	MessageLimit Cause = "message"
)

// FileName is the script's name in a backtrace.
const FileName = "script"

// PrefixLength is how many characters the engine puts before the script's first line.
const PrefixLength = 32

// ErrTooLarge is returned by Read for a message over its limit.
var ErrTooLarge = errors.New("the message is too large")

const headerBytes = 9 // the kind, the id and the payload's length

// Header returns the bytes that precede a payload of this length.
func Header(kind Kind, id uint32, length int) []byte {
	header := append(make([]byte, 0, headerBytes), byte(kind))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(header, id), uint32(length))
}

// Read returns the next message. It refuses a payload over maxBytes before it reads any of it.
func Read(r io.Reader, maxBytes int) (Message, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Message{}, err
	}
	length := int(binary.BigEndian.Uint32(header[5:]))
	if length > maxBytes {
		return Message{}, ErrTooLarge
	}
	message := Message{Kind: Kind(header[0]), ID: binary.BigEndian.Uint32(header[1:]), Payload: make([]byte, length)}
	_, err := io.ReadFull(r, message.Payload)
	return message, err
}
