package script

// A Need is a key of the input for whose absence a script's code does not allow. If the script reads the key and it is
// missing, the script fails with its name before it sends or returns "undefined" or NaN.
type Need struct {
	Key string `json:"key"`
	// AtOnce makes the reading itself fail.
	AtOnce bool `json:"atOnce"`
	// AsArgument also refuses a call that has an undefined argument, which would otherwise be left out.
	AsArgument bool `json:"asArgument"`
}
