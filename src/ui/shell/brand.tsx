import logo from '../logo.svg';

export function Brand() {
  return (
    <span class="brand">
      <img src={logo} alt="" width={22} height={22} />
      picomesh
    </span>
  );
}
