declare module 'charwise' {
  const charwise: { encode(key: (string | undefined)[]): string; decode(text: string): unknown };
  export default charwise;
}
