package serverlog

import (
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// fromCodePage reads text in the code page of console programs such as cmd.exe. It reports false if the text does not
// fit that either.
func fromCodePage(text string) (string, bool) {
	const oemCodePage, failOnInvalid = 1, 8 // CP_OEMCP and MB_ERR_INVALID_CHARS
	raw, wide := []byte(text), make([]uint16, len(text))
	n, err := windows.MultiByteToWideChar(oemCodePage, failOnInvalid, &raw[0], int32(len(raw)), &wide[0], int32(len(wide)))
	return string(utf16.Decode(wide[:n])), err == nil
}
