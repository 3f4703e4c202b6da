// Who is at the page. A key lasts as long as its tab; a typed name, until signing out.

export const clerk = {
  /** The name that the server has for the key. It cannot be changed here. */
  keyName: null,

  get key() {
    return sessionStorage.getItem("key");
  },

  get name() {
    return this.keyName ?? localStorage.getItem("name");
  },

  signIn(key) {
    sessionStorage.setItem("key", key);
  },

  signOut() {
    sessionStorage.removeItem("key");
    localStorage.removeItem("name");
    this.keyName = null;
  },

  rename(name) {
    localStorage.setItem("name", name);
    dispatchEvent(new Event("clerkchange"));
  },
};
