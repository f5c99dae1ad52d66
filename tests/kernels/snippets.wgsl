// Each `check` is followed by its value under the WGSL specification; translation.rs turns it into a store.
// `i`, `u` and `f` hide a number from every compiler.

@group(0) @binding(0) var<storage> zero: u32;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

fn u(x: u32) -> u32 { return x ^ zero; }
fn i(x: i32) -> i32 { return x ^ i32(zero); }
fn f(x: f32) -> f32 { return bitcast<f32>(u(bitcast<u32>(x))); }
const LOWEST = -2147483647i - 1;

@compute @workgroup_size(1)
fn overflow_shifts_and_division() {
    check(i(2147483647) + 1); // -2147483648
    check(i(2147483647) + 1 > i(2147483647)); // 0
    check(i(LOWEST) - 1); // 2147483647
    check(i(65536) * i(65537)); // 65536
    check(-i(LOWEST)); // -2147483648
    check(abs(i(LOWEST))); // -2147483648
    check(u(0) - 1); // 4294967295
    check(u(1) << u(33)); // 2
    check(i(-1) << u(31)); // -2147483648
    check(i(-8) >> u(1)); // -4
    check(i(-8) >> u(34)); // -2
    check(u(0x80000000) >> u(63)); // 1
    check((vec2(u(1), 3) << vec2(u(32), u(36))).y); // 48
    check(i(-7) / i(2)); // -3
    check(i(-7) % i(2)); // -1
    check(i(7) / i(0)); // 7
    check(i(7) % i(0)); // 0
    check(u(7) / u(0)); // 7
    check(u(7) % u(0)); // 0
    check(i(LOWEST) / i(-1)); // -2147483648
    check(i(LOWEST) % i(-1)); // 0
    check((vec3(i(9)) / vec3(i(2), i(0), i(-1))).y); // 9
    check(f(-7.5) % f(2)); // -1.5
    check(f(1) / f(8)); // 0.125
}

@compute @workgroup_size(1)
fn logic_and_conversions() {
    check((u(12) & 10) + (u(12) | 3) + (u(12) ^ 5)); // 32
    check(~i(5)); // -6
    check(!(u(1) < 2) || (i(-1) <= -1 && f(2) >= 2 && u(3) != 4)); // 1
    check((vec2(i(1), 5) > vec2(i(0), 9)).x); // 1
    check(all(vec3(u(1), 2, 3) == vec3(1u, 2, 4))); // 0
    check(any(!(vec3(u(1), 2, 3) == vec3(1u, 2, 4)))); // 1
    check(select(1, 2, u(1) == 1)); // 2
    check(select(vec2(1, 2), vec2(3, 4), vec2(u(0), 1) == vec2(1u)).y); // 4
    check(select(vec2(1, 2), vec2(3, 4), u(0) == 1).y); // 2
    check(i32(f(-2.9))); // -2
    check(i32(f(3e9))); // 2147483520
    check(i32(f(-3e9))); // -2147483648
    check(u32(f(-5))); // 0
    check(u32(f(1e10))); // 4294967040
    check(f32(u(4294967295))); // 4294967296.0
    check(f32(i(-3)) + f32(u(2) == 2)); // -2.0
    check(bool(f(0.5)) && bool(i(256)) && !bool(u(0))); // 1
    check(vec2i(vec2(f(1.5), -2.5)).y); // -2
    check(bitcast<u32>(f(1))); // 1065353216
    check(bitcast<vec2f>(vec2(u(0), 0x40000000)).y); // 2.0
}

@compute @workgroup_size(1)
fn bits() {
    check(countOneBits(i(-2))); // 31
    check(countLeadingZeros(u(0)) + countLeadingZeros(u(256))); // 55
    check(countTrailingZeros(u(0)) + countTrailingZeros(u(256))); // 40
    check(firstLeadingBit(u(0))); // 4294967295
    check(firstLeadingBit(i(-1))); // -1
    check(firstLeadingBit(i(-9))); // 3
    check(firstTrailingBit(i(0))); // -1
    check(firstTrailingBit(u(40))); // 3
    check(reverseBits(u(6))); // 1610612736
    check(reverseBits(i(-2))); // 2147483647
    check(extractBits(u(0xabcd), u(4), u(8))); // 188
    check(extractBits(i(0xabcd), u(4), u(8))); // -68
    check(extractBits(u(0xf0000000), u(28), u(9))); // 15
    check(extractBits(i(-1), u(40), u(1))); // 0
    check(insertBits(u(0xffff), u(0x12), u(4), u(8))); // 61743
    check(insertBits(i(0), i(-1), u(30), u(9))); // -1073741824
    check(insertBits(u(1), u(7), u(0), u(32))); // 7
    check(pack4x8unorm(vec4(f(0), 1, 2, 0.2))); // 872414976
    check(pack4x8snorm(vec4(f(-1), 1, 0, 0))); // 32641
    check(pack2x16unorm(vec2(f(1), 0))); // 65535
    check(pack2x16snorm(vec2(f(-2), 0))); // 32769
    check(pack2x16float(vec2(f(1), -2))); // 3221240832
    check(pack4xI8(vec4(i(-1), 258, 0, 0)) + pack4xU8(vec4(u(0), 0, 257, 0))); // 66303
    check(pack4xI8Clamp(vec4(i(-300), 300, 0, 0)) + pack4xU8Clamp(vec4(u(0), 0, 257, 0))); // 16744320
    check(unpack4x8unorm(u(0x3300)).y + unpack4x8snorm(u(0x80)).x); // -0.8
    check(unpack2x16unorm(u(0xffff0000)).y + unpack2x16snorm(u(0x4000)).x); // 1.5
    check(unpack2x16float(u(0xc0003c00)).y); // -2.0
    check(unpack4xI8(u(0xfe00)).y + i32(unpack4xU8(u(0xfe00)).y)); // 252
    check(dot4I8Packed(u(0x02ff), u(0x0304))); // 2
    check(dot4U8Packed(u(0x02ff), u(0x0304))); // 1026
}

@compute @workgroup_size(1)
fn functions_of_numbers() {
    check(min(i(-1), 2) + max(i(3), 4) + clamp(i(9), 0, 5) + sign(i(-7))); // 7
    check(clamp(i(0), i(5), i(3))); // 3
    check(abs(f(-2)) + min(f(1), 2) + max(f(1), 4) + clamp(f(9), 0, 8) + saturate(f(3)) + sign(f(-3))); // 15.0
    check(round(f(2.5)) + round(f(3.5))); // 6.0
    check(ceil(f(1.2)) + floor(f(-1.2)) + trunc(f(-7.9)) + fract(f(-0.25))); // -6.25
    check(sin(f(0.5))); // 0.479426
    check(cos(f(0.5))); // 0.877583
    check(tan(f(0.5))); // 0.546302
    check(asin(f(0.5))); // 0.523599
    check(acos(f(0.5))); // 1.047198
    check(atan(f(0.5))); // 0.463648
    check(atan2(f(1), f(-1))); // 2.356194
    check(sinh(f(0.5))); // 0.521095
    check(cosh(f(0.5))); // 1.127626
    check(tanh(f(0.5))); // 0.462117
    check(asinh(f(0.5))); // 0.481212
    check(acosh(f(1.5))); // 0.962424
    check(atanh(f(0.5))); // 0.549306
    check(exp(f(1)) + exp2(f(3))); // 10.718282
    check(log(f(2)) + log2(f(8))); // 3.693147
    check(pow(f(2), f(0.5))); // 1.414214
    check(sqrt(f(9)) + inverseSqrt(f(4))); // 3.5
    check(radians(f(180)) + degrees(f(0.1))); // 8.871171
    check(fma(f(2), 3, 4) + mix(f(2), 6, 0.25) + step(f(1), 1) + step(f(2), 1)); // 14.0
    check(smoothstep(f(0), 4, 1)); // 0.15625
    check(ldexp(f(3), i(-1))); // 1.5
    check(frexp(f(-12)).fract); // -0.75
    check(frexp(vec2(f(0), 12)).exp.y); // 4
    check(modf(f(-2.25)).fract - modf(f(-2.25)).whole); // 1.75
    check(u32(quantizeToF16(f(1.5)) * 2)); // 3
}

@compute @workgroup_size(1)
fn vectors_and_matrices() {
    let a = vec3(f(1), 2, 2);
    let up = vec3(f(0), 1, 0);
    check(vec4(a.zy, a.xx).wzyx.z + vec4(a, 7).w + (a * 2 + 1).x); // 12.0
    check(dot(a, a) + length(a) + distance(a, up) * distance(a, up) + length(f(-1))); // 19.0
    check(dot(vec2(i(2), -3), vec2(i(4), 5))); // -7
    check(cross(a, up).x + normalize(a).x); // -1.666667
    check(reflect(a, up).y + faceForward(a, up, up).x); // -3.0
    check(refract(vec2(f(0.6), -0.8), vec2(f(0), 1), 0.5).y); // -0.953939
    check(refract(vec2(f(0.6), -0.8), vec2(f(0), 1), 2.0).y); // 0.0
    var v = vec4(i(1), 2, 3, 4);
    v.y = 9;
    v[u(2)] += 10;
    check(v.y + v[i(2)] + a_lane(v, u(3))); // 26
    var m = mat2x3(f(1), 2, 3, 4, 5, 6);
    check((m * vec2(f(1), 10)).z); // 63.0
    check((a * m).y); // 26.0
    check((transpose(m) * m)[1][0]); // 32.0
    check((m + m * 2.0 - 0.5 * m)[u(1)][u(2)]); // 15.0
    m[u(0)].y = -1;
    check(m[0][1] + mat2x2f()[1].x); // -1.0
    check(determinant(mat2x2(f(1), 2, 3, 4))); // -2.0
    check(determinant(mat3x3(a, up, vec3(f(3), 0, 1)))); // -5.0
    check(determinant(mat4x4(f(2), 0, 0, 1, 0, 3, 0, 0, 0, 0, 0, 4, 0, 0, 5, 0))); // -120.0
}

fn a_lane(v: vec4i, lane: u32) -> i32 { return v[lane]; }

struct Inner { weights: array<f32, 2>, flag: bool }
// These names mean something in OpenCL C.
struct kernel { global: i32, local: Inner }
const TABLE = array(2i, 3, 5, 7);
const CORNERS = array(vec2f(), vec2(0.5f, -1));
var<private> float4 = 40;
var<private> größe: vec2u;
override SCALE = 3;
alias Pair = array<i32, 2>;

fn swapped(pair: Pair) -> Pair { return Pair(pair[1], pair[0]); }
fn bump(counter: ptr<function, i32>) -> bool { *counter += 1; return true; }
fn bump_private(counter: ptr<private, i32>) { (*counter)++; }

@compute @workgroup_size(1)
fn variables_and_calls() {
    var whole = kernel(i(1), Inner(array(f(2), 3), true));
    let copy = whole;
    whole.local.weights[u(1)] = 8;
    check(whole.local.weights[1] + copy.local.weights[u(1)]); // 11.0
    var blank: array<kernel, 2>;
    check(blank[u(1)].global + i32(blank[0].local.flag) + i32(größe.y)); // 0
    check(swapped(Pair(i(1), 2))[0] + TABLE[u(3)] * SCALE); // 23
    check(CORNERS[u(1)][u(1)] + CORNERS[u(0)].x); // -1.0
    var count = 0;
    let skipped = u(0) == 1 && bump(&count);
    let taken = u(0) == 1 || bump(&count);
    let before = count;
    bump(&count);
    check(10 * before + count + i32(skipped) + i32(taken)); // 13
    bump_private(&float4);
    let pointer = &float4;
    *pointer += 1;
    check(float4); // 42
}

fn first_multiple(of_this: u32) -> u32 {
    for (var k = 10u;; k++) {
        if k % of_this == 0 { return k; }
    }
    return 0;
}

@compute @workgroup_size(1)
fn control_flow() {
    var total = 0;
    for (var k = 0; k < i(10); k++) {
        // A variable starts anew in each round.
        var fresh: i32;
        fresh += k;
        switch k {
            case 1, 2: { continue; }
            case 3: { if total == 0 { break; } total = 99; }
            case LOWEST, default: { total += fresh; }
        }
        if k == 6 { break; } else if k == 5 { total += 100; } else { total += 0; }
    }
    check(total); // 115
    var n = u(0);
    var sum = 0u;
    loop {
        let step = n + 1;
        if n == 1 { continue; }
        while sum % 4 != 0 { sum++; }
        sum += 1;
        continuing {
            n = step;
            break if n == 4;
        }
    }
    check(sum); // 9
    { let sum = first_multiple(u(7)); n = sum; }
    check(n); // 14
}

@compute @workgroup_size(1)
fn indices_out_of_range() {
    // Such a read gives some element or zero, and such a write changes some element or none.
    var before = array(i(1), 1);
    var table = array(i(7), 7, 7);
    var after = array(i(1), 1);
    var lanes = vec3(i(7));
    var m = mat2x2(f(7), 7, 7, 7);
    for (var k = i(-3); k < 6; k++) {
        table[k] = 7;
        table[k * (1 << 28)] = 7;
        lanes[k] = 7;
        m[k][k] = 7;
    }
    check(before[u(0)] + before[u(1)] + after[u(0)] + after[u(1)]); // 4
    check(table[i(-1)] % 7 + table[u(3)] % 7 + lanes[u(9)] % 7 + i32(m[u(2)][u(1)]) % 7); // 0
    check(TABLE[u(1000000000)] <= 7); // 1
}
