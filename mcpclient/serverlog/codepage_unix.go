//go:build !windows

package serverlog

func fromCodePage(string) (string, bool) { return "", false }
