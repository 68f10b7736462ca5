export const Brand = () => (
  <div className="brand">
    <img src="icon.svg" alt="" />
    Knacos
  </div>
);
