package engine

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for systems without a database of time zones

	lib "modernc.org/libquickjs"
	"modernc.org/quickjs/intl"

	"queqiao-mcp/ops/internal/script/internal/wire"
)

// localZone returns the time zone that TZ names, or else the system's. Go alone would ignore TZ on Windows, and a
// fixed offset such as CST-8 everywhere.
func (e *engine) localZone() *time.Location {
	if e.zone != nil {
		return e.zone
	}
	e.zone = time.Local
	name := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if name == "" || name[0] == '/' {
		return e.zone
	}
	if fixed := pattern(`^[A-Za-z]{3,}([+-]?\d\d?)$`).FindStringSubmatch(name); fixed != nil {
		hoursWest, _ := strconv.Atoi(fixed[1])
		name = fmt.Sprintf("Etc/GMT%+d", hoursWest)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		e.send(wire.Log, fmt.Sprintf("[TZ is %.100q, which is no time zone such as Asia/Taipei, so local time is UTC.]", os.Getenv("TZ")))
		zone = time.UTC
	}
	e.zone = zone
	return zone
}

func (e *engine) zoneOffset(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	n := e.native
	milliseconds := n.tls.Alloc(8)
	defer n.tls.Free(8)
	if lib.XJS_ToInt64(n.tls, n.context, milliseconds, a[0]) < 0 {
		return jsThrown
	}
	_, seconds := time.UnixMilli(view[int64](milliseconds, 1)[0]).In(e.localZone()).Zone()
	return n.newInt(seconds * 1000)
}

// installIntl gives Intl the time zone that Date has.
func (e *engine) installIntl() error {
	if zone := e.localZone(); zone != time.Local {
		if intl.Register(e.vm, intl.TimeZone(zone.String())) == nil {
			return nil
		}
	}
	return intl.Register(e.vm)
}
