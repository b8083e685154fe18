package testscripts

import (
	"regexp"
	"time"

	"github.com/pquerna/otp/totp"
	"github.com/rogpeppe/go-internal/testscript"
)

// A command for approval:
//
//	totp VARIABLE FILE STEPS  plays the authenticator app whose otpauth address is in FILE, so many steps from now
func init() { commands["totp"] = totpCode }

func totpCode(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3, "totp VARIABLE FILE STEPS")
	key := regexp.MustCompile(`otpauth://totp/\S*secret=(\w+)`).FindStringSubmatch(ts.ReadFile(args[1]))
	if key == nil {
		ts.Fatalf("%s has no otpauth address", args[1])
	}
	code, err := totp.GenerateCode(key[1], time.Now().Add(time.Duration(number(ts, args[2]))*30*time.Second))
	ts.Check(err)
	ts.Setenv(args[0], code)
}
