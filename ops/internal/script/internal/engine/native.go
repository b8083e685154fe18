package engine

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// native is the C interface of QuickJS. It has what package quickjs does not wrap, and it spares bulk data and calls in
// a tight loop that package's copies and conversions.
//
// Where the engine throws, which it may do at any allocation, a method panics with thrown, unless it says otherwise.
// The exception stays pending in the engine, and JavaScript gets it when the rawFunc has ended.
type native struct {
	tls              *libc.TLS
	runtime, context uintptr
}

type value = lib.TJSValue

var (
	jsUndefined = value{Ftag: lib.EJS_TAG_UNDEFINED}
	jsNull      = value{Ftag: lib.EJS_TAG_NULL}
)

// nativeOf reads the VM's private fields. If a new version of the package renames them, every test of a script fails.
func nativeOf(vm *quickjs.VM) native {
	fields := reflect.ValueOf(vm).Elem()
	runtime := fields.FieldByName("runtime").Elem()
	return native{
		tls:     (*libc.TLS)(runtime.FieldByName("tls").UnsafePointer()),
		runtime: uintptr(runtime.FieldByName("cRuntime").Uint()),
		context: uintptr(fields.FieldByName("cContext").Uint()),
	}
}

// thrown unwinds our own code while an exception is pending. It must never pass through the engine's.
type thrown struct{}

func throwIf(failed bool) {
	if failed {
		panic(thrown{})
	}
}

// must returns a result of the engine that is no exception.
func must(result value) value {
	throwIf(result.Ftag == lib.EJS_TAG_EXCEPTION)
	return result
}

// catch is deferred to stop a panic with thrown.
func catch() {
	if cause := recover(); cause != nil && cause != (thrown{}) {
		panic(cause)
	}
}

func (n native) dropException() { n.free(lib.XJS_GetException(n.tls, n.context)) }

// callbacks keeps alive the functions that the engine holds as numbers.
var callbacks []any

func callbackOf[Func any](function Func) uintptr {
	callbacks = append(callbacks, function)
	return *(*uintptr)(unsafe.Pointer(&function))
}

// A rawFunc is a host function that works on the engine's own values. It borrows its arguments, of which the missing
// ones are undefined, and gives up its result.
type rawFunc func(this value, a []value) value

// defineRaw makes a global function.
func (n native) defineRaw(name string, function rawFunc) {
	const maxArguments = 4
	callback := callbackOf(func(_ *libc.TLS, _ uintptr, this value, _ int32, argv uintptr) (result value) {
		defer catch()
		result.Ftag = lib.EJS_TAG_EXCEPTION // unless the function returns
		return function(this, view[value](argv, maxArguments))
	})
	cName := cString(name)
	defined := lib.XJS_NewCFunction2(n.tls, n.context, callback, cName, maxArguments, lib.EJS_CFUNC_generic, 0)
	lib.XJS_SetPropertyStr(n.tls, n.context, lib.XJS_GetGlobalObject(n.tls, n.context), cName, defined)
}

// setInterruptHandler has the engine call shouldInterrupt now and then, and throw an uncatchable error if it says so.
func (n native) setInterruptHandler(shouldInterrupt func() bool) {
	handler := func(*libc.TLS, uintptr, uintptr) int32 { return libc.Bool32(shouldInterrupt()) }
	lib.XJS_SetInterruptHandler(n.tls, n.runtime, callbackOf(handler), 0)
}

func (n native) trackRejections(_ value, a []value) value {
	onRejection := n.dup(a[0])
	tracker := func(_ *libc.TLS, _ uintptr, promise, reason value, isHandled int32, _ uintptr) {
		defer n.dropException() // memory or the stack may be full
		defer catch()
		n.call(onRejection, jsUndefined, promise, reason, n.newInt(int(isHandled))) // it returns nothing to free
	}
	lib.XJS_SetHostPromiseRejectionTracker(n.tls, n.runtime, callbackOf(tracker), 0)
	return jsUndefined
}

// eval runs source under a file name, by which a backtrace tells the script's lines from all others. It does not panic,
// so its result may be an exception.
func (n native) eval(source, fileName string, flags int32) value {
	cSource, cName := cString(source), cString(fileName)
	defer libc.Xfree(n.tls, cSource)
	defer libc.Xfree(n.tls, cName)
	return lib.XJS_Eval(n.tls, n.context, cSource, lib.Tsize_t(len(source)), cName, flags)
}

// backtrace says where the running JavaScript is, or nothing if memory or the stack is full. Unlike the VM's own
// methods, it may be called from the interrupt handler.
func (n native) backtrace() string {
	defer n.dropException()
	defer catch()
	stack := must(n.eval("new Error().stack", "", quickjs.EvalGlobal))
	defer n.free(stack)
	return n.textOf(stack)
}

func (n native) call(function, this value, arguments ...value) value {
	size := len(arguments) * int(unsafe.Sizeof(this))
	argv := n.tls.Alloc(size) // the engine takes no pointer into Go's stack
	copy(view[value](argv, len(arguments)), arguments)
	result := lib.XJS_Call(n.tls, n.context, function, this, int32(len(arguments)), argv)
	n.tls.Free(size)
	return must(result)
}

func (n native) dup(v value) value { return lib.XDupValue(n.tls, n.context, v) }

func (n native) free(v value) { lib.XFreeValue(n.tls, n.context, v) }

// cString copies text into the engine's memory. Copies that are made only once are not freed.
func cString(text string) uintptr {
	copied, err := libc.CString(text)
	if err != nil {
		panic(err)
	}
	return copied
}

// view returns a part of the engine's memory, without a copy.
func view[T any](address uintptr, count int) []T {
	if count == 0 {
		return nil
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), count)
}

func addressOf(borrowed []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(borrowed))) }

func pointerOf(v value) uintptr { return *(*uintptr)(unsafe.Pointer(&v)) }

// intOf returns the value of a small integer or a boolean.
func intOf(v value) int { return int(int32(pointerOf(v))) }

// numberOf converts a value as JavaScript does.
func (n native) numberOf(v value) float64 {
	number := n.tls.Alloc(8)
	defer n.tls.Free(8)
	throwIf(lib.XJS_ToFloat64(n.tls, n.context, number, v) < 0)
	return view[float64](number, 1)[0]
}

// propertyOf returns a property as text.
func (n native) propertyOf(object value, name string) string {
	cName := cString(name)
	defer libc.Xfree(n.tls, cName)
	property := must(lib.XJS_GetPropertyStr(n.tls, n.context, object, cName))
	defer n.free(property)
	return n.textOf(property)
}

// borrowText returns a string as UTF-8, which is valid until releaseText.
func (n native) borrowText(v value) []byte {
	length := n.tls.Alloc(8)
	defer n.tls.Free(8)
	address := lib.XJS_ToCStringLen2(n.tls, n.context, length, v, 0)
	throwIf(address == 0)
	count := view[int](length, 1)[0]
	return view[byte](address, count+1)[:count] // the terminator gives an empty text its address
}

func (n native) releaseText(text []byte) { lib.XJS_FreeCString(n.tls, n.context, addressOf(text)) }

// textOf returns a copy of a string.
func (n native) textOf(v value) string {
	text := n.borrowText(v)
	defer n.releaseText(text)
	return string(text)
}

// bytesOf returns the memory of a Uint8Array, which is valid until JavaScript runs again.
func (n native) bytesOf(array value) []byte {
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

// chars is the memory of a string: a byte for each character, or two if it is wide.
type chars struct {
	address uintptr
	length  int
	wide    int // 0 or 1
}

// flatten returns a value as a string in one piece, which the caller frees, with its characters.
func (n native) flatten(v value) (value, chars) {
	flat := must(lib.XJS_ToString(n.tls, n.context, v))
	return flat, charsAt(pointerOf(flat))
}

// charsAt reads a JSString, which no function of QuickJS gives without a copy. If a new version changes its layout,
// every test of splitting and sorting fails.
func charsAt(jsString uintptr) chars {
	head := view[uint32](jsString, 1)[0]
	return chars{address: jsString + unsafe.Sizeof(lib.TJSString{}), length: int(head &^ (1 << 31)), wide: int(head >> 31)}
}

func (c chars) bytes() []byte { return view[byte](c.address, c.length<<c.wide) }

func (n native) newInt(number int) value { return lib.XNewInt32(n.tls, n.context, int32(number)) }

// A maker copies bytes in the engine's memory into a new value.
type maker func(tls *libc.TLS, context, address uintptr, length lib.Tsize_t) value

var (
	asString maker = lib.XJS_NewStringLen // from valid UTF-8
	asBuffer maker = lib.XJS_NewArrayBufferCopy
)

// fromBorrowed makes a value of bytes that are in the engine's memory.
func (n native) fromBorrowed(as maker, borrowed []byte) value {
	return must(as(n.tls, n.context, addressOf(borrowed), lib.Tsize_t(len(borrowed))))
}

// fromGo makes a value of bytes that are in Go's memory, into which the engine takes no pointer.
func (n native) fromGo(as maker, data []byte) value {
	address := libc.Xmalloc(n.tls, libc.Tsize_t(len(data)+1))
	if address == 0 {
		return must(lib.XJS_ThrowOutOfMemory(n.tls, n.context))
	}
	defer libc.Xfree(n.tls, address)
	copied := view[byte](address, len(data)+1)
	return n.fromBorrowed(as, copied[:copy(copied, data)])
}

// newArray makes an array of the values that fill gives to add.
func (n native) newArray(fill func(add func(value))) value {
	array, length := must(lib.XJS_NewArray(n.tls, n.context)), uint32(0)
	defer n.free(array)
	fill(func(item value) {
		throwIf(lib.XJS_DefinePropertyValueUint32(n.tls, n.context, array, length, item, lib.MJS_PROP_C_W_E) < 0)
		length++
	})
	return n.dup(array)
}
