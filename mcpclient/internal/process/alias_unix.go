//go:build unix

package process

// readAlias returns "", since only Windows has app execution aliases.
func readAlias(string) string { return "" }
