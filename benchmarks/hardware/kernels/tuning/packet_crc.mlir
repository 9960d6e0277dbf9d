// The CRC-32 of each packet, a nibble at a time, through a ROM and two levels of calls.
memref.global "private" constant @table : memref<16xi32> = dense<[
  0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
  0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C]>

func.func private @nibble(%crc: i32) -> i32 {
  %c4 = arith.constant 4 : i32
  %c15 = arith.constant 15 : i32
  %table = memref.get_global @table : memref<16xi32>
  %low = arith.andi %crc, %c15 : i32
  %at = arith.index_cast %low : i32 to index
  %entry = memref.load %table[%at] : memref<16xi32>
  %rest = arith.shrui %crc, %c4 : i32
  %next = arith.xori %entry, %rest : i32
  return %next : i32
}

func.func private @packet(%bytes: memref<9x50xi8>, %row: index, %length: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant -1 : i32
  %r = scf.for %i = %c0 to %length step %c1 iter_args(%crc = %ones) -> i32 {
    %byte = memref.load %bytes[%row, %i] : memref<9x50xi8>
    %wide = arith.extui %byte : i8 to i32
    %mixed = arith.xori %crc, %wide : i32
    %half = func.call @nibble(%mixed) : (i32) -> i32
    %whole = func.call @nibble(%half) : (i32) -> i32
    scf.yield %whole : i32
  }
  %sum = arith.xori %r, %ones : i32
  return %sum : i32
}

func.func @packet_crc(%bytes: memref<9x50xi8>, %lengths: memref<9xi8>, %sums: memref<9xi32>) {
  %most = arith.constant 50 : index
  affine.for %p = 0 to 9 {
    %stated = affine.load %lengths[%p] : memref<9xi8>
    %wide = arith.index_castui %stated : i8 to index
    %length = arith.minui %wide, %most : index
    %sum = func.call @packet(%bytes, %p, %length) : (memref<9x50xi8>, index, index) -> i32
    affine.store %sum, %sums[%p] : memref<9xi32>
  }
  return
}
