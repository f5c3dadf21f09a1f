package bsonvalue

import (
	"encoding/binary"
	"strconv"
)

const idLen = 12

// EncodeIDs returns the BSON array of ids.
func EncodeIDs[T ~[idLen]byte](ids []T) []byte {
	longest := len(strconv.AppendInt(make([]byte, 0, idLen), int64(len(ids)), 10))
	array := make([]byte, 4+len(ids)*(1+longest+1+idLen)+1)
	at := 4
	// Formatting each key, or copying it by its length, would take most of the time. So only
	// every tenth is formatted, and it is copied with padding, which the ID then overwrites.
	var head [idLen]byte // the type, the key and a NUL
	for i, keyLen := 0, 0; i < len(ids); i++ {
		if i%10 == 0 {
			keyLen = len(strconv.AppendInt(append(head[:0], ObjectID), int64(i), 10)) - 1
		}
		*(*[idLen]byte)(array[at:]) = head
		array[at+keyLen] += byte(i % 10)
		at += 1 + keyLen + 1
		*(*[idLen]byte)(array[at:]) = ids[i]
		at += idLen
	}
	binary.LittleEndian.PutUint32(array, uint32(at+1))
	return array[:at+1]
}

// DecodeIDs reads a well-formed BSON array that holds only ObjectIds, and returns false
// for any other. As the drivers do, it ignores the keys, and never returns nil for a list.
func DecodeIDs[T ~[idLen]byte](array []byte) (ids []T, ok bool) {
	if len(array) < 5 || int64(binary.LittleEndian.Uint32(array)) != int64(len(array)) || array[len(array)-1] != 0 {
		return nil, false
	}
	elements := array[4 : len(array)-1]
	ids = make([]T, 0, len(elements)/(len("\x070\x00")+idLen)) // as if every key had one digit
	for at := 0; at < len(elements); at += idLen {
		if elements[at] != ObjectID {
			return nil, false
		}
		for at < len(elements) && elements[at] != 0 { // past the type and the key
			at++
		}
		if at++; at+idLen > len(elements) {
			return nil, false
		}
		ids = append(ids, T(elements[at:]))
	}
	return ids, true
}
