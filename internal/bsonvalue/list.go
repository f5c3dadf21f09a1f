package bsonvalue

import "encoding/binary"

const idLen = 12

// EncodeIDs returns the BSON array of ids.
func EncodeIDs[T ~[idLen]byte](ids []T) []byte {
	keyLen := 1
	for n := len(ids); n >= 10; n /= 10 {
		keyLen++
	}
	array := make([]byte, 4, 4+len(ids)*(1+keyLen+1+idLen)+1)
	key := append(make([]byte, 0, 20), '0')
	for i := range ids {
		array = append(append(append(array, ObjectID), key...), 0)
		n := len(array)
		array = array[:n+idLen]
		*(*[idLen]byte)(array[n:]) = ids[i]
		key = increment(key)
	}
	array = append(array, 0)
	binary.LittleEndian.PutUint32(array, uint32(len(array)))
	return array
}

// increment adds one to a decimal number in place, which is faster than
// formatting each index anew.
func increment(digits []byte) []byte {
	for i := len(digits) - 1; i >= 0; i-- {
		if digits[i] != '9' {
			digits[i]++
			return digits
		}
		digits[i] = '0'
	}
	digits[0] = '1'
	return append(digits, '0')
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
