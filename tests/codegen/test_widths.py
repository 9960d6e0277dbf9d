"""An index has the results of 64 bits, and every width that is inferred holds at powers of two."""

import pytest

TWO_PORTS = '[memories]\n"*".ports = 2'
NARROW = "index_bits = 16"


@pytest.mark.parametrize("library", [None, NARROW])
@pytest.mark.parametrize("first", [2**31 - 3, 2**32 - 1, -(2**40), 2**63 - 9])
def test_a_loop_over_wide_integers_keeps_all_their_bits(check_hardware, library, first):
    text = """func.func @f(%first: i64, %x: i64) -> (i64, i64) {
      %one = arith.constant 1 : i64
      %six = arith.constant 6 : i64
      %far = arith.constant 3000000000 : i64
      %end = arith.addi %first, %six : i64
      %r:2 = scf.for %i = %first to %end step %one iter_args(%s = %x, %t = %x) -> (i64, i64) : i64 {
        %mixed = arith.xori %i, %t : i64
        %sum = arith.addi %s, %mixed : i64
        %next = arith.addi %t, %far : i64
        scf.yield %sum, %next : i64, i64
      }
      return %r#0, %r#1 : i64, i64
    }"""
    outcome = check_hardware(text, library=library, arguments={0: first, 1: 5})
    assert outcome.fault is None
    assert outcome.words[1] == [5 + 6 * 3_000_000_000]


@pytest.mark.parametrize("op", ["remui", "divui", "shrui", "maxsi"])
def test_an_index_product_past_its_ports_is_not_cut(check_hardware, op):
    text = f"""func.func @f(%o: memref<9xi64>) {{
      %golden = arith.constant {0x9E3779B97F4A7C15 - 2**64} : index
      %n = arith.constant 37 : index
      affine.for %i = 0 to 9 {{
        %p = arith.muli %i, %golden : index
        %r = arith.{op} %p, %n : index
        %w = arith.index_cast %r : index to i64
        affine.store %w, %o[%i] : memref<9xi64>
      }}
      return
    }}"""
    assert check_hardware(text, library=NARROW).fault is None


@pytest.mark.parametrize(("rows", "columns"), [(3, 9), (4, 8), (7, 10), (8, 10), (9, 16), (16, 7)])
def test_a_skewed_nest_is_right_at_each_size(check_hardware, rows, columns):
    grid = f"memref<{rows + 1}x{columns + 2}xi16>"
    text = f"""func.func @f(%a: {grid}) {{
      affine.for %i = 1 to {rows + 1} {{ affine.for %j = 1 to {columns + 1} {{
        %up = affine.load %a[%i - 1, %j + 1] : {grid}
        %left = affine.load %a[%i, %j - 1] : {grid}
        %p = arith.muli %up, %left : i16
        %s = arith.subi %p, %up : i16
        affine.store %s, %a[%i, %j] : {grid}
      }} }}
      return
    }}"""
    options = 'rewrites="skew{factor=2},flatten"'
    assert check_hardware(text, options, TWO_PORTS).fault is None


@pytest.mark.parametrize("options", ["", "library=ecp5 cycle-time=10"])
@pytest.mark.parametrize("size", [7, 8, 9, 16, 17])
def test_bounds_with_extremes_and_quotients_are_right_at_each_size(check_hardware, size, options):
    text = f"""func.func @f(%o: memref<{size}x{size}xi8>) {{
      affine.for %i = 0 to {2 * size} {{
        affine.for %j = max affine_map<(i) -> (0, (i - {size}) floordiv 2)>(%i)
            to min affine_map<(i) -> ({size}, i floordiv 2 + 1)>(%i) {{
          %v = affine.load %o[%i floordiv 2, %j] : memref<{size}x{size}xi8>
          %n = arith.index_cast %i : index to i8
          %s = arith.addi %v, %n : i8
          affine.store %s, %o[%i floordiv 2, %j] : memref<{size}x{size}xi8>
        }}
      }} {{gaus.flatten}}
      return
    }}"""
    assert check_hardware(text, f'rewrites="simplify" {options}').fault is None


def test_an_unsigned_loop_whose_bounds_cross_never_runs(check_hardware):
    text = """func.func @f(%o: memref<1xi8>) {
      %most = arith.constant -13 : i8
      %one = arith.constant 1 : i8
      %three = arith.constant 3 : i8
      affine.for %i = 1 to 6 {
        %n = arith.index_cast %i : index to i8
        %lower = arith.minui %n, %most : i8
        scf.for unsigned %j = %lower to %one step %three : i8 {
          affine.store %one, %o[0] : memref<1xi8>
        }
      }
      return
    }"""
    assert check_hardware(text, arguments={0: [42]}).words == [[42]]


def test_the_least_integer_may_begin_a_loop(check_hardware):
    text = f"""func.func @f(%o: memref<1xi64>) {{
      %first = arith.constant {-(2**63)} : i64
      %end = arith.constant {7 - 2**63} : i64
      %step = arith.constant 3 : i64
      scf.for %i = %first to %end step %step : i64 {{ affine.store %i, %o[0] : memref<1xi64> }}
      return
    }}"""
    assert check_hardware(text, 'rewrites="simplify"').words == [[2**63 + 6]]


def test_the_size_of_an_index_and_a_borrow_are_built(check_hardware):
    text = """func.func @f(%x: i8, %y: i8) -> (i32, i8, i1) {
      %bits = index.sizeof
      %n = arith.index_cast %bits : index to i32
      %d, %borrow = arith.subui_extended %x, %y : i8, i1
      return %n, %d, %borrow : i32, i8, i1
    }"""
    assert check_hardware(text, library=NARROW, arguments={0: 3, 1: 5}).words == [[64], [254], [1]]


def test_subscripts_that_meet_only_once_they_wrap_keep_their_order(check_hardware):
    text = f"""func.func @f(%a: memref<9xi64> {{gaus.ports = 2}}) {{
      %first = arith.constant {-(2**63)} : index
      %end = arith.constant {8 - 2**63} : index
      %one = arith.constant 1 : index
      %most = arith.constant {1 - 2**63} : index
      scf.for %i = %first to %end step %one {{
        %from = arith.subi %i, %first : index
        %to = arith.addi %i, %most : index
        %v = memref.load %a[%from] : memref<9xi64>
        %w = arith.muli %v, %v : i64
        memref.store %w, %a[%to] : memref<9xi64>
      }}
      return
    }}"""
    assert check_hardware(text, 'rewrites="hoist"', arguments={0: 3}).fault is None


def test_a_loop_whose_bounds_fold_to_constants_stops_within_its_last_step(check_hardware):
    text = """func.func @f() -> i32 {
      %one = arith.constant 1 : i32
      %three = arith.constant 3 : i32
      %far = arith.constant -100 : i32
      %first = arith.minui %far, %far : i32
      %end = arith.constant -76 : i32
      %r = scf.for unsigned %i = %first to %end step %three iter_args(%n = %one) -> i32 : i32 {
        %more = arith.addi %n, %one : i32
        scf.yield %more : i32
      }
      return %r : i32
    }"""
    assert check_hardware(text).words == [[9]]


def test_a_loop_whose_bounds_lie_far_apart_the_wrong_way_never_runs(check_hardware):
    text = """func.func @f(%ends: memref<2x2xi64>, %o: memref<2xi64>) {
      %two = arith.constant 2 : i64
      affine.for %row = 0 to 2 {
        %first = affine.load %ends[%row, 0] : memref<2x2xi64>
        %end = affine.load %ends[%row, 1] : memref<2x2xi64>
        scf.for %i = %first to %end step %two : i64 { affine.store %i, %o[%row] : memref<2xi64> }
      }
      return
    }"""
    arguments = {0: [2**63 - 2, 3 - 2**63, 4, 9], 1: 0}
    assert check_hardware(text, "rewrites=simplify", arguments=arguments).words[1] == [0, 8]


def test_a_nest_at_the_end_of_the_integers_is_not_skewed_past_it(check_hardware):
    text = f"""func.func @f(%o: memref<3x3xi8>, %x: i8) {{
      affine.for %i = {2**63 - 4} to {2**63 - 1} {{ affine.for %j = 0 to 3 {{
        affine.store %x, %o[%i - {2**63 - 4}, %j] : memref<3x3xi8>
      }} }}
      return
    }}"""
    assert check_hardware(text, 'rewrites="skew{factor=2}"', arguments={1: 9}).words == [[9] * 9]


def test_a_counter_may_bound_the_loop_that_raises_it(check_hardware):
    text = """func.func @f() -> i32 {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %r = affine.for %i = 0 to 4 iter_args(%n = %one) -> i32 {
        %m = scf.for %j = %zero to %n step %one iter_args(%k = %n) -> i32 : i32 {
          %more = arith.addi %k, %one : i32
          scf.yield %more : i32
        }
        affine.yield %m : i32
      }
      return %r : i32
    }"""
    assert check_hardware(text).words == [[16]]


@pytest.mark.parametrize("columns", [4, 5, 8])
def test_the_address_of_a_local_memory_wraps_at_its_own_width(check_hardware, columns):
    table = f"memref<3x{columns}xi8>"
    rows = [list(range(row * columns, (row + 1) * columns)) for row in range(3)]
    text = f"""memref.global "private" constant @t : {table} = dense<{rows}>
    func.func @f(%o: memref<3xi8>) {{
      %t = memref.get_global @t : {table}
      affine.for %i = 0 to 3 {{
        %v = affine.load %t[2 - %i, %i + 1] : {table}
        affine.store %v, %o[%i] : memref<3xi8>
      }}
      return
    }}"""
    assert check_hardware(text).words == [[rows[2][1], rows[1][2], rows[0][3]]]
