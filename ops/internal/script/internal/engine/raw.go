package engine

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// A rawFunc is a host function that works on the engine's own values. It is for bytes, large texts and calls in a
// tight loop, where the copies and conversions of quickjs.HostFunc cost more than the work. It borrows its arguments,
// of which the missing ones are undefined, and gives up its result.
type rawFunc func(this lib.TJSValue, a []lib.TJSValue) lib.TJSValue

const maxRawArguments = 4

var (
	jsUndefined = lib.TJSValue{Ftag: lib.EJS_TAG_UNDEFINED}
	jsNull      = lib.TJSValue{Ftag: lib.EJS_TAG_NULL}
	// jsThrown is the result of a function that has left an exception in the engine.
	jsThrown = lib.TJSValue{Ftag: lib.EJS_TAG_EXCEPTION}
)

// rawCallbacks keeps alive what the engine holds as numbers.
var rawCallbacks []any

// defineRaw makes a global function.
func (n native) defineRaw(name string, function rawFunc) {
	callback := func(_ *libc.TLS, _ uintptr, this lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
		return function(this, view[lib.TJSValue](argv, maxRawArguments))
	}
	rawCallbacks = append(rawCallbacks, callback)
	cName := cString(name)
	value := lib.XJS_NewCFunction2(n.tls, n.context, *(*uintptr)(unsafe.Pointer(&callback)), cName, maxRawArguments, lib.EJS_CFUNC_generic, 0)
	lib.XJS_SetPropertyStr(n.tls, n.context, lib.XJS_GetGlobalObject(n.tls, n.context), cName, value)
}

// view returns a part of the engine's memory, without a copy.
func view[T any](address uintptr, count int) []T {
	if count == 0 {
		return nil
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), count)
}

// intOf returns the value of a small integer or a boolean.
func intOf(value lib.TJSValue) int { return int(int32(*(*uint64)(unsafe.Pointer(&value)))) }

func (n native) newInt(value int) lib.TJSValue { return lib.XNewInt32(n.tls, n.context, int32(value)) }

// borrowText returns a string as UTF-8, which is valid until releaseText. It is nil if the engine has thrown.
func (n native) borrowText(value lib.TJSValue) []byte {
	length := n.tls.Alloc(8)
	address := lib.XJS_ToCStringLen2(n.tls, n.context, length, value, 0)
	count := view[int](length, 1)[0]
	n.tls.Free(8)
	if address == 0 {
		return nil
	}
	return view[byte](address, count+1)[:count] // the terminator gives an empty text its address
}

func (n native) releaseText(text []byte) { lib.XJS_FreeCString(n.tls, n.context, addressOf(text)) }

// goText returns a copy of a short string, or the empty string if memory is full.
func (n native) goText(value lib.TJSValue) string {
	text := n.borrowText(value)
	defer n.releaseText(text)
	return string(text)
}

// bytesOf returns the memory of a Uint8Array, which is valid until JavaScript runs again.
func (n native) bytesOf(array lib.TJSValue) []byte {
	out := n.tls.Alloc(24)
	defer n.tls.Free(24)
	buffer := lib.XJS_GetTypedArrayBuffer(n.tls, n.context, array, out, out+8, 0)
	defer n.free(buffer)
	address := lib.XJS_GetArrayBuffer(n.tls, n.context, out+16, buffer)
	if address == 0 { // it is detached
		n.dropException()
		return nil
	}
	offsetAndLength := view[int](out, 2)
	return view[byte](address+uintptr(offsetAndLength[0]), offsetAndLength[1])
}

func addressOf(borrowed []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(borrowed))) }

// A maker copies bytes in the engine's memory into a new value.
type maker func(tls *libc.TLS, context, address uintptr, length lib.Tsize_t) lib.TJSValue

var (
	asString maker = lib.XJS_NewStringLen // from valid UTF-8
	asBuffer maker = lib.XJS_NewArrayBufferCopy
)

// fromBorrowed makes a value of bytes that are in the engine's memory.
func (n native) fromBorrowed(as maker, borrowed []byte) lib.TJSValue {
	return as(n.tls, n.context, addressOf(borrowed), lib.Tsize_t(len(borrowed)))
}

// fromGo makes a value of bytes that are in Go's memory, into which the engine takes no pointer.
func (n native) fromGo(as maker, data []byte) lib.TJSValue {
	address := libc.Xmalloc(n.tls, libc.Tsize_t(len(data)+1))
	if address == 0 {
		return lib.XJS_ThrowOutOfMemory(n.tls, n.context)
	}
	defer libc.Xfree(n.tls, address)
	copy(view[byte](address, len(data)), data)
	return as(n.tls, n.context, address, lib.Tsize_t(len(data)))
}

// chars is the memory of a string: a byte for each character, or two if it is wide.
type chars struct {
	address uintptr
	length  int
	wide    int // 0 or 1
}

// flatten returns a value as a string in one piece, which the caller frees, with its characters.
func (n native) flatten(value lib.TJSValue) (_ lib.TJSValue, _ chars, ok bool) {
	flat := lib.XJS_ToString(n.tls, n.context, value)
	if flat.Ftag == lib.EJS_TAG_EXCEPTION {
		return flat, chars{}, false
	}
	return flat, charsAt(pointerOf(flat)), true
}

// charsAt reads a JSString, which no function of QuickJS gives without a copy. If a new version changes its layout,
// every test of splitting and sorting fails.
func charsAt(jsString uintptr) chars {
	head := view[uint32](jsString, 1)[0]
	return chars{address: jsString + unsafe.Sizeof(lib.TJSString{}), length: int(head &^ (1 << 31)), wide: int(head >> 31)}
}

func (c chars) bytes() []byte { return view[byte](c.address, c.length<<c.wide) }

func pointerOf(value lib.TJSValue) uintptr { return *(*uintptr)(unsafe.Pointer(&value)) }

func (n native) free(value lib.TJSValue) { lib.XFreeValue(n.tls, n.context, value) }

// call calls a function with two arguments.
func (n native) call(function, this, first, second lib.TJSValue) lib.TJSValue {
	const size = 2 * int(unsafe.Sizeof(first))
	argv := n.tls.Alloc(size) // the engine takes no pointer into Go's stack
	defer n.tls.Free(size)
	arguments := view[lib.TJSValue](argv, 2)
	arguments[0], arguments[1] = first, second
	return lib.XJS_Call(n.tls, n.context, function, this, 2, argv)
}
