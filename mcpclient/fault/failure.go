package fault

// A Stage says how far a failed request got. It is the one answer to "did it run?".
type Stage int

// The stages, from the least that can have happened to the most.
const (
	NotSent  Stage = iota // it never left this process
	Refused               // the answer shows that the server never started on it
	Answered              // the server ended it with an error, perhaps after doing a part of it
	Unknown               // it left, and no answer tells what became of it
)

// MayHaveRun reports whether the server may have acted on the request.
func (s Stage) MayHaveRun() bool { return s >= Answered }
