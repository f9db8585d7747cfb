// For tsc alone: the script has the operations of page/src/op, with their arguments and outputs.

import * as extraction from "./extract.js";
import * as common from "./operations.js";

const operations = { ...common, ...extraction };

type Name = keyof Op.All;
type Actual = typeof operations;
type Output<N extends Name> = Op.All[N]["output"];

type Declared = {
  [N in Name]: (args: Op.All[N]["args"], node: never) => Output<N> | Promise<Output<N>>;
};
export const declared: Declared = operations;

/** The fields of `A`, at any depth, that `D` lacks. Rust would drop them in silence. */
type Undeclared<A, D> = A extends readonly (infer Item)[]
  ? Undeclared<Item, Extract<D, readonly unknown[]>[number]>
  : A extends object
    ? {
        [K in keyof A]-?: [Field<D, K>] extends [never] ? K : Undeclared<A[K], Field<D, K>>;
      }[keyof A]
    : never;
type Field<D, K> = D extends object ? (K extends keyof D ? D[K] : never) : never;

type Extra = {
  [N in keyof Actual]: N extends Name ? Undeclared<Awaited<ReturnType<Actual[N]>>, Output<N>> : N;
}[keyof Actual];
/** An error here names the operations and fields that are not declared. */
export const undeclared: Record<Extra, never> = {};
