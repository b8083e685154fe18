package serverlog

import (
	"testing"

	"golang.org/x/sys/windows"

	"queqiao-mcp/mcpclient/redact"
)

func TestOutputIsReadInTheSystemsCodePage(t *testing.T) {
	codePage, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetOEMCP").Call()
	sample, known := map[uintptr][2]string{
		437: {"nicht gefunden: \x81", "nicht gefunden: ü"},
		850: {"nicht gefunden: \x81", "nicht gefunden: ü"},
		936: {"\xd5\xd2\xb2\xbb\xb5\xbd\xce\xc4\xbc\xfe", "找不到文件"},
		950: {"\xa7\xe4\xa4\xa3\xa8\xec\xc0\xc9\xae\xd7", "找不到檔案"},
	}[codePage]
	if !known {
		t.Skipf("there is no sample for the code page %d", codePage)
	}
	t.Logf("the code page is %d", codePage)
	if got := (&Log{redactor: redact.New()}).outputLine(sample[0]); got != sample[1] {
		t.Errorf("got %q", got)
	}
}
