// The types of the functions' arguments and results.

import type { ComplexType, DType, ElementType, NDArray } from "./api.js";

export interface ComplexNumber {
  readonly re: number;
  readonly im: number;
}

/** Something alone, or in lists of any depth. */
export type Nested<T> = T | readonly Nested<T>[];

type NumberList = ArrayBufferView & ArrayLike<number | bigint>;

/**
 * What a function computes with. A `number` acts as a float literal even when it is whole, so that no result's type
 * depends on a value, and a `bigint` as an integer literal. Lists become arrays.
 */
export type Operand = Nested<NDArray<ElementType> | number | bigint | boolean | ComplexNumber | NumberList>;
export type Operands = readonly Operand[];

/** What is stored in an array, or looked for in it. If that holds integers, a whole `number` is one too. */
export type Values = Operand;
/** Such numbers: one, a pair for before and after, or a pair for each axis. */
export type ValueRows = Nested<number | bigint | boolean | ComplexNumber>;

/** Indices, counts or bits, among which a whole `number` is an integer. */
export type Integers = Nested<NDArray<ElementType> | number | bigint | boolean | NumberList>;

/** A whole number. */
export type Int = number | bigint;
/** One whole number, or one for each of several axes. */
export type Ints = Int | readonly Int[];
export type IntRows = Int | readonly Ints[];
/** An end or the step of a range, which holds integers if all of those are whole. */
export type Bound = number | bigint;

export type Real = number;
export type Reals = Nested<number>;
export type Bool = boolean;
export type Text = string;
export type Type = ElementType;
/** A type, or something that has one. */
export type Typed = ElementType | Operand;
/** A factorization, and its pivots or whether it is the lower triangle. */
export type Factors = readonly [Operand, Integers];

type Kind =
  ElementType | "signed integer" | "unsigned integer" | "integral" | "real floating" | "complex floating" | "numeric";
export type Kinds = Kind | readonly Kind[];

/**
 * One item of a subscript: an index, `null` for a new axis, an array or a list of indices, a mask, or text. That has
 * integers, slices, `None` and `...` as in NumPy, with commas between them: `"1:-1, ..., ::2"`.
 */
export type Index = Integers | string | null;

type Basic<T> = Nested<T | { readonly dtype: T } | number | bigint | boolean | NumberList | null | undefined>;

/** The element type of what is computed from operands and types `X`. It is a `DType` as long as they all are. */
export type Promoted<X> = DType | (X extends Basic<DType> ? never : ElementType);

/** The same for a result that is real even if they are complex. */
export type PartOf<X> = DType | (X extends Basic<DType | ComplexType> | ComplexNumber ? never : ElementType);
